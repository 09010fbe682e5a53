package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// repositoryPaths returns what git needs from outside a workspace that is a
// subfolder, a worktree or a submodule: the history, but no working files.
func repositoryPaths(workspace string, homes []string) (paths []string) {
	for dir := workspace; dir != "/" && !holdsAny(dir, homes); dir = filepath.Dir(dir) {
		if dir != workspace {
			paths = append(paths, unlinked(dir, ".gitignore", ".gitattributes", ".git")...)
		}
		dotGit := filepath.Join(dir, ".git")
		info, err := os.Lstat(dotGit)
		if err != nil {
			continue
		}
		if info.IsDir() {
			return paths
		}
		// Whoever wrote the workspace chose where .git points, so a worktree counts
		// only if its repository points back. A submodule's lies further up.
		gitDir := pointer(dotGit, "gitdir: ")
		if !holds(workspace, gitDir) && filepath.Base(filepath.Dir(gitDir)) == "worktrees" && pointer(gitDir+"/gitdir", "") == dotGit {
			if common := filepath.Dir(filepath.Dir(gitDir)); realPath(common+"/objects") != "" {
				return append(paths, common)
			}
		}
	}
	return nil
}

// unlinked returns those of names in dir that exist and are not links.
func unlinked(dir string, names ...string) (paths []string) {
	for _, path := range under([]string{dir}, names...) {
		if realPath(path) == path {
			paths = append(paths, path)
		}
	}
	return paths
}

// pointer returns the path that a file names after prefix, or "".
func pointer(file, prefix string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimSpace(string(content)), prefix)
	if !ok {
		return ""
	}
	return realPath(resolve(filepath.Dir(file), target))
}

// harmlessGitConfig returns the user's settings that shape a diff or a commit.
// The files that they come from often hold tokens too.
func harmlessGitConfig(writable []string) (config []byte) {
	// This runs unconfined, so it must not be a program that the workspace supplies.
	git, err := exec.LookPath("git")
	if err != nil || insideAny(git, writable) || insideAny(realPath(git), writable) {
		return nil
	}
	const harmless = `^(user\.(name|email)|core\.(autocrlf|eol)|safe\.directory|init\.defaultbranch|filter\.lfs\..*)$`
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var output strings.Builder
	runner := Runner{Dir: "/"}
	// Git fails if none of these is set.
	_ = runner.Run(ctx, Command{Args: []string{git, "config", "--null", "--get-regexp", harmless}, Stdout: &output})

	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for setting := range strings.SplitSeq(output.String(), "\x00") {
		key, value, ok := strings.Cut(setting, "\n")
		if dot := strings.LastIndexByte(key, '.'); ok && dot > 0 {
			config = fmt.Appendf(config, "[%s]\n%s = \"%s\"\n", key[:dot], key[dot+1:], quote.Replace(value))
		}
	}
	return config
}

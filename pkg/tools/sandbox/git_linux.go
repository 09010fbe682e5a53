package sandbox

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/tools/process"
)

// A repository is what git needs for a workspace.
type repository struct {
	folder      string   // git's own
	above       string   // its top, if the workspace is a subfolder
	siblings    []string // what git must read in the rest of that
	read, write []string // outside the workspace
	frozen      []string // what could make the user's git run code
}

// findRepository gives a worktree or submodule its git folder, and a subfolder the
// history to read. Neither gets the content of an uncommitted file from outside.
func findRepository(workspace string, homes []string) (r repository) {
	for dir := workspace; dir != "/" && !holdsAny(dir, homes); dir = filepath.Dir(dir) {
		if dir != workspace {
			r.read = append(r.read, unlinked(dir, ".gitignore", ".gitattributes", ".gitmodules", ".git")...)
		}
		folder := gitdir.Of(dir)
		if folder == "" {
			continue
		}
		r.folder = folder
		r.frozen = slices.DeleteFunc(gitdir.Controls(dir), func(path string) bool { return realPath(path) != path })
		if dir != workspace {
			r.above, r.read, r.siblings = dir, append(r.read, folder), neededForStatus(dir, workspace)
		} else if !holds(workspace, folder) {
			r.write = []string{folder}
		}
		return r
	}
	return repository{}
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

// harmlessGitConfig returns the user's settings that shape a diff or a commit.
// The files that they come from often hold tokens too.
func harmlessGitConfig(git string) (config []byte) {
	const harmless = `^(user\.(name|email)|core\.(autocrlf|eol)|safe\.directory|init\.defaultbranch|filter\.lfs\..*)$`
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var output strings.Builder
	runner := process.Runner{Dir: "/"}
	// Git fails if none of these is set.
	_ = runner.Run(ctx, process.Command{Args: []string{git, "config", "--null", "--get-regexp", harmless}, Stdout: &output})

	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for setting := range strings.SplitSeq(output.String(), "\x00") {
		key, value, ok := strings.Cut(setting, "\n")
		if dot := strings.LastIndexByte(key, '.'); ok && dot > 0 {
			config = fmt.Appendf(config, "[%s]\n%s = \"%s\"\n", key[:dot], key[dot+1:], quote.Replace(value))
		}
	}
	return config
}

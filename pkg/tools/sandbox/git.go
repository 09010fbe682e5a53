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
	folder       string   // the git folder
	top          string   // the top of the checkout, if the workspace is a subfolder of it
	siblings     []string // the files in the rest of that checkout that git must read
	read, write  []string // the paths outside the workspace that git needs
	controlFiles []string // the hooks and settings that could make the user's git run code
}

// findRepository gives a worktree or submodule its git folder, and a subfolder the
// history to read. Neither gets the content of an uncommitted file from outside.
func findRepository(workspace string, homes []string) (r repository) {
	for dir := workspace; dir != "/" && !holdsAny(dir, homes); dir = filepath.Dir(dir) {
		if dir != workspace {
			r.read = append(r.read, unlinked(dir, gitRuleFiles...)...)
		}
		folder := gitdir.Of(dir)
		if folder == "" {
			continue
		}
		r.folder = folder
		r.controlFiles = slices.DeleteFunc(gitdir.Controls(dir), func(path string) bool { return realPath(path) != path })
		if dir != workspace {
			r.top = dir
			r.read = append(r.read, folder)
			r.siblings = neededForStatus(dir, workspace)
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

type gitSetting struct{ key, value string }

type gitSettings []gitSetting

// harmlessGitSettings returns the user's settings that shape a status, a diff or a
// commit in workspace. The files that they come from often hold tokens too.
func (p *Policy) harmlessGitSettings(git, workspace string) gitSettings {
	const harmless = `user\.(name|email)|core\.(autocrlf|eol|excludesfile|attributesfile)|` +
		`http\.sslcainfo|safe\.directory|init\.defaultbranch|filter\.lfs\..*`
	p.gitSettingsOnce.Do(func() { p.gitSettings = askGit(git, "/", "--get-regexp", `^(`+harmless+`|includeif\..*)$`) })
	isConditional := func(s gitSetting) bool { return strings.HasPrefix(s.key, "includeif.") }
	settings := slices.DeleteFunc(slices.Clone(p.gitSettings), isConditional)
	if len(settings) < len(p.gitSettings) { // an include may give this repository another e-mail address, say
		settings = append(settings, askGit(git, workspace, "--global", "--includes", "--get-regexp", `^(`+harmless+`)$`)...)
	}
	return settings
}

func askGit(git, dir string, args ...string) (settings gitSettings) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var output strings.Builder
	runner := process.Runner{Dir: dir}
	// Git fails if none of them is set.
	_ = runner.Run(ctx, process.Command{Args: append([]string{git, "config", "--null"}, args...), Stdout: &output})
	for setting := range strings.SplitSeq(output.String(), "\x00") {
		if key, value, ok := strings.Cut(setting, "\n"); ok && strings.Contains(key, ".") {
			settings = append(settings, gitSetting{key, value})
		}
	}
	return settings
}

// file returns the settings as a config file.
func (settings gitSettings) file() (config []byte) {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, s := range settings {
		dot := strings.LastIndexByte(s.key, '.')
		config = fmt.Appendf(config, "[%s]\n%s = \"%s\"\n", s.key[:dot], s.key[dot+1:], quote.Replace(s.value))
	}
	return config
}

// rules returns the user's own files of ignore rules and attributes.
func (settings gitSettings) rules(homes []string) []string {
	paths := under(configFolders(homes), "git/ignore", "git/attributes")
	for _, s := range settings {
		if s.key == "core.excludesfile" || s.key == "core.attributesfile" {
			paths = append(paths, expandHome(s.value)...)
		}
	}
	return slices.DeleteFunc(paths, isFolder)
}

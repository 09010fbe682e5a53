package process

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/x/option"
)

// planPaths decides which files a confined command may reach.
func planPaths(options SandboxOptions) (plan, error) {
	workspace := realPath(options.Workspace)
	if workspace == "" {
		return plan{}, fmt.Errorf("the workspace %s does not exist; name a folder", options.Workspace)
	}
	homes := homeFolders()
	if holdsAny(workspace, homes) {
		return plan{}, unavailable(fmt.Errorf("the workspace %s holds the home folder and its credentials, so choose another", workspace))
	}
	read, readErr := existing("AllowRead", options.AllowRead)
	write, writeErr := existing("AllowWrite", options.AllowWrite)
	if err := errors.Join(readErr, writeErr); err != nil {
		return plan{}, err
	}

	p := plan{
		Write:  []string{workspace, "/dev/null", "/dev/zero", "/dev/full"},
		Mounts: append([]string{workspace}, write...),
		Frozen: realPaths(under([]string{workspace}, ".git/hooks", ".git/config")),
	}
	stores := realPaths(credentialStores(homes))
	for _, path := range write {
		p.Write = append(p.Write, p.around(path, stores)...)
	}
	for _, path := range read {
		p.Read = append(p.Read, p.around(path, stores)...)
	}

	// What nobody named is granted more warily. A path in a writable folder may be
	// a link that the repository planted.
	implied := slices.DeleteFunc(slices.Concat(systemPaths(), toolchainPaths(homes, p.Mounts)),
		func(path string) bool { return insideAny(path, p.Mounts) })
	implied = realPaths(append(implied, repositoryPaths(workspace, homes)...))
	hidden := slices.Concat(stores, homes, realPaths(credentialFiles(implied)))
	for _, path := range implied {
		if !slices.Contains(hidden, path) && !insideAny(path, stores) {
			p.Read = append(p.Read, p.around(path, hidden)...)
		}
	}
	p.Read = slices.Compact(slices.Sorted(slices.Values(p.Read)))
	return p, nil
}

// around returns paths that cover root but for what is hidden below it, since
// Landlock can only grant. Folders on the way may be listed.
func (p *plan) around(root string, hidden []string) (paths []string) {
	hidden = slices.DeleteFunc(slices.Clone(hidden), func(path string) bool { return path == root || !holds(root, path) })
	if len(hidden) == 0 {
		return []string{root}
	}
	p.List = append(p.List, root)
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if path := filepath.Join(root, entry.Name()); entry.Type()&os.ModeSymlink == 0 && !slices.Contains(hidden, path) {
			paths = append(paths, p.around(path, hidden)...)
		}
	}
	return paths
}

// homeFolders are $HOME and the account's own, which CI systems often separate.
func homeFolders() []string {
	var homes []string
	if home := os.Getenv("HOME"); home != "" {
		homes = append(homes, home)
	}
	if account, err := user.Current(); err == nil && account.HomeDir != "" {
		homes = append(homes, account.HomeDir)
	}
	return realPaths(homes)
}

func existing(field string, paths []string) ([]string, error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%s %s: %w; name a folder that exists", option.Name(field), path, errors.Unwrap(err))
		}
	}
	return realPaths(paths), nil
}

// realPath returns path made absolute and free of links, or "" if it is missing.
func realPath(path string) string {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return ""
	}
	return path
}

func realPaths(paths []string) (found []string) {
	for _, path := range paths {
		if path = realPath(path); path != "" && !slices.Contains(found, path) {
			found = append(found, path)
		}
	}
	return found
}

// under joins each of names to each of dirs.
func under(dirs []string, names ...string) (paths []string) {
	for _, dir := range dirs {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// fromEnv returns the absolute paths that the variables list.
func fromEnv(names ...string) (paths []string) {
	for _, name := range names {
		for _, path := range filepath.SplitList(os.Getenv(name)) {
			if filepath.IsAbs(path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	return paths
}

// holds reports whether path is dir or lies below it.
func holds(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return holds(dir, path) })
}

func insideAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return holds(dir, path) })
}

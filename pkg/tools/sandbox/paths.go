package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/tools/sandbox/internal/launcher"
	"agentctl/pkg/x/option"
)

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

func configFolders(homes []string) []string {
	return append(fromEnv("XDG_CONFIG_HOME"), under(homes, ".config")...)
}

// expandHome returns path if it is absolute or starts with ~/, and else nothing.
func expandHome(path string) []string {
	if name, inHome := strings.CutPrefix(path, "~/"); inHome {
		return under(fromEnv("HOME"), name)
	}
	if filepath.IsAbs(path) {
		return []string{filepath.Clean(path)}
	}
	return nil
}

// movedByXDG returns where the XDG variables put what is usually at name in the home folder.
func movedByXDG(name string) []string {
	variables := map[string]string{".cache/": "XDG_CACHE_HOME", ".config/": "XDG_CONFIG_HOME", ".local/share/": "XDG_DATA_HOME"}
	for usual, variable := range variables {
		if rest, ok := strings.CutPrefix(name, usual); ok {
			return under(fromEnv(variable), rest)
		}
	}
	return nil
}

// existing returns the real paths of an option's folders, which must all exist.
func existing(setting option.Option, paths []string) ([]string, error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("%s %s: %w; name a folder that exists", setting, path, errors.Unwrap(err))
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

// realPaths returns the real path of each of paths that exists, once.
func realPaths(paths []string) (found []string) {
	for _, path := range paths {
		path = realPath(path)
		if path != "" && !slices.Contains(found, path) {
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
func holds(dir, path string) bool { return launcher.Holds(dir, path) }

func holdsAny(dir string, paths []string) bool { return launcher.HoldsAny(dir, paths) }

func insideAny(path string, dirs []string) bool { return launcher.InsideAny(path, dirs) }

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// moved returns where path is if the folder from is at to.
func moved(path, from, to string) string {
	if from == "" || !holds(from, path) {
		return path
	}
	return to + path[len(from):]
}

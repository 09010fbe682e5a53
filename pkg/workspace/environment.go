package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
)

// Environment returns the NAME=value pairs for a program that runs in w. In a private
// copy that is seen at its own path, those that led into the original lead into the
// copy, so that a check does not pass on the wrong code.
func (w *Workspace) Environment(pairs []string) []string {
	if w.view.Copy == nil || w.view.Copy.Mounted {
		return pairs
	}
	pairs = slices.Clone(pairs)
	if editable := w.editableInstalls(); len(editable) > 0 {
		// It comes before what pip installed, and of two pairs the later counts.
		all := append(filepath.SplitList(os.Getenv("PYTHONPATH")), editable...)
		pairs = append(pairs, "PYTHONPATH="+strings.Join(all, string(filepath.ListSeparator)))
	}
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if name != "HOME" {
			pairs[i] = name + "=" + w.Relocate(value)
		}
	}
	return pairs
}

// editableInstalls returns the folders of a copy's original that `pip install -e`
// has put on the path of a Python within reach.
func (w *Workspace) editableInstalls() (folders []string) {
	home, _ := os.UserHomeDir()
	prefixes := []string{os.Getenv("VIRTUAL_ENV"), filepath.Join(w.origin.dir, "*env*"), filepath.Join(home, ".local")}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if prefixes = append(prefixes, filepath.Dir(dir)); filepath.Base(dir) == "shims" { // pyenv's
			prefixes = append(prefixes, filepath.Join(filepath.Dir(dir), "versions", "*"))
		}
	}
	for _, prefix := range slices.Compact(slices.Sorted(slices.Values(prefixes))) {
		for _, pattern := range []string{"lib/python*/*-packages", "Lib/site-packages"} {
			sites, _ := filepath.Glob(filepath.Join(prefix, pattern))
			for _, site := range sites {
				folders = append(folders, pathsAddedBy(site)...)
			}
		}
	}
	folders = slices.DeleteFunc(folders, func(folder string) bool {
		_, inOriginal := fsutil.Below(w.view.Copy.OriginTop, folder)
		return !inOriginal
	})
	return slices.Compact(slices.Sorted(slices.Values(folders)))
}

// pathsAddedBy returns the folders from which the files in site make Python import.
func pathsAddedBy(site string) (folders []string) {
	files, _ := os.ReadDir(site)
	for _, file := range files {
		isFinder := strings.HasPrefix(file.Name(), "__editable__") && strings.HasSuffix(file.Name(), ".py")
		if !isFinder && !strings.HasSuffix(file.Name(), ".pth") {
			continue
		}
		for line := range strings.Lines(git.Read(filepath.Join(site, file.Name()))) {
			if !isFinder {
				folders = append(folders, strings.TrimSpace(line))
			} else if strings.HasPrefix(line, "MAPPING") { // = {'name': 'FOLDER/name', ...}
				for word := range strings.SplitSeq(line, "'") {
					folders = append(folders, filepath.Dir(word))
				}
			}
		}
	}
	return folders
}

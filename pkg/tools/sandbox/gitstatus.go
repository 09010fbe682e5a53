package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/gitdir"
)

// neededForStatus returns the files beside workspace that git must read to tell the
// status of the checkout at top: its rules, and the files whose stat differs from the
// index. Of those it gets only the unchanged ones, whose content is in the history anyway.
// Git reports a file that it cannot read as modified, which is true of the others.
func neededForStatus(top, workspace string) (paths []string) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil
	}
	defer root.Close()
	seen := map[string]bool{}
	for _, e := range gitdir.Index(top) {
		path := filepath.Join(top, e.Name)
		if !filepath.IsLocal(e.Name) || holds(workspace, path) {
			continue
		}
		info, err := os.Lstat(path)
		if err != nil {
			continue
		}
		for dir := filepath.Dir(path); holds(top, dir) && !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			paths = append(paths, gitRulesIn(dir)...)
		}
		switch {
		case info.Mode().IsRegular() && gitMustRead(e, info) && isUnchanged(root, e):
			paths = append(paths, path)
		case info.IsDir() && path != top && realPath(path) == path: // a submodule
			paths = append(paths, gitRulesIn(path)...)
			paths = append(paths, neededForStatus(path, workspace)...)
		}
	}
	return paths
}

// gitRuleFiles are the files by which git decides how to treat the others in a folder.
var gitRuleFiles = []string{".gitignore", ".gitattributes", ".gitmodules", ".git"}

// gitRulesIn returns those files in dir, and each .gitignore by which an untracked folder
// in dir may ignore itself, as .venv does.
func gitRulesIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.IsDir():
			if info, err := os.Lstat(filepath.Join(dir, name, ".gitignore")); err == nil && info.Mode().IsRegular() {
				paths = append(paths, filepath.Join(dir, name, ".gitignore"))
			}
		case slices.Contains(gitRuleFiles, name):
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func isUnchanged(root *os.Root, e gitdir.Entry) bool {
	file, info, err := fsutil.OpenRegular(root, e.Name)
	if err != nil {
		return false
	}
	defer file.Close()
	isBlob := func(content io.Reader, size int64) bool {
		hash := e.Hash.New()
		fmt.Fprintf(hash, "blob %d\x00", size)
		_, err := io.Copy(hash, content)
		return err == nil && bytes.Equal(hash.Sum(nil), e.Object)
	}
	if isBlob(file, info.Size()) {
		return true
	}
	const maxText = 8 << 20 // git may have converted its line ends
	text, _ := io.ReadAll(io.NewSectionReader(file, 0, maxText))
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	return info.Size() <= maxText && isBlob(bytes.NewReader(text), int64(len(text)))
}

package mirror

import (
	"bytes"
	"path"
	"path/filepath"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tree"
)

// maxRewritten is the size of the largest file that is searched for paths.
const maxRewritten = 32 << 20

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// pointedAtCopy returns the content of a file, or the target of a link, with the original's path
// replaced by the copy's. Until PointAllAtCopy is called a tracked file stays as it is, or git
// would show it as changed.
func (c *Copy) pointedAtCopy(name string, entry tree.Entry, content []byte) []byte {
	if c.Mounted || entry.Class == tree.Object {
		return content
	}
	for _, top := range c.topsIn(content) {
		// In a program's source, a path as short as /app may well be a route.
		isPath := strings.Count(top, string(filepath.Separator)) > 1 || bytes.HasPrefix(content, []byte("#!"))
		isSource := entry.Class == tree.Plain && !entry.IsLink()
		isForced := c.pointsAll && isPath
		if !isSource || isForced || !c.tracked(name) {
			content = []byte(fsutil.Relocate(string(content), top, c.Dir))
		}
	}
	return content
}

// topsIn returns the paths of the original that a text holds.
func (c *Copy) topsIn(content []byte) (tops []string) {
	for _, top := range []string{c.Top, c.Alias} {
		if top != "" && bytes.Contains(content, []byte(top)) && !isBinary(content) {
			tops = append(tops, top)
		}
	}
	return tops
}

// PointAllAtCopy points tracked files at the copy too, so that none leads a check to the original.
// Diff does not count that as a change, and the next Update undoes it.
func (c *Copy) PointAllAtCopy() error {
	c.pointsAll = true
	var files []tree.Change
	for each := range c.manifest.all {
		if each.namesOriginal {
			files = append(files, tree.Change{Path: each.path, New: each.source})
		}
	}
	c.hasRewritten = len(files) > 0
	tree.Sort(files)
	if err := c.Write(files); err != nil {
		return err
	}
	for _, file := range files {
		c.manifest.restamp(c.root, file.Path)
	}
	return nil
}

// IsNamedIn reports whether the content of a file holds a path that is right only in the copy.
func (c *Copy) IsNamedIn(name string, content []byte) bool {
	return !c.Mounted && !bytes.Equal(content, c.pointedAtOriginal(name, content))
}

// pointedAtOriginal returns the content of a file, or the target of a link, for use in the original.
func (c *Copy) pointedAtOriginal(name string, content []byte) []byte {
	if isBinary(content) {
		return content
	}
	content = bytes.ReplaceAll(content, []byte(c.Dir), []byte(c.Top))
	if !bytes.Contains(content, []byte(leavingPrefix)) {
		return content
	}
	return upwardPath().ReplaceAllFunc(content, func(relative []byte) []byte {
		// Tools write such a path from the file's own folder, or from the top.
		for _, folder := range []string{path.Dir(name), "."} {
			if translated := c.pathFromOriginal(folder, string(relative)); translated != "" {
				return []byte(translated)
			}
		}
		return relative
	})
}

// rewrite replaces the content of entry by what edit makes of it. It does nothing in a mounted
// copy.
func (c *Copy) rewrite(entry *tree.Entry, edit func([]byte) []byte) error {
	if c.Mounted || !entry.IsFile() || entry.Size > maxRewritten {
		return nil
	}
	content, err := c.Store.Read(*entry)
	if err != nil {
		return err
	}
	if edited := edit(content); !bytes.Equal(edited, content) {
		return c.Store.Put(entry, edited)
	}
	return nil
}

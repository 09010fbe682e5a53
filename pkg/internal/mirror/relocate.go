package mirror

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tree"
)

// maxRewritten is the size of the largest file that is searched for paths.
const maxRewritten = 32 << 20

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// pointedAtCopy returns the content of a file, or the target of a link, with the copy's
// path for the original's. Until PointAllAtCopy a tracked file stays as it is, or git would
// show it as changed.
func (c *Copy) pointedAtCopy(name string, entry tree.Entry, content []byte) []byte {
	if c.Mounted || entry.Class == tree.Object {
		return content
	}
	for _, top := range c.topsIn(content) {
		// In a program's source, a path as short as /app may well be a route.
		isPath := strings.Count(top, string(filepath.Separator)) > 1 || bytes.HasPrefix(content, []byte("#!"))
		if entry.IsLink() || entry.Class != tree.Plain || c.pointsAll && isPath || !c.tracked(name) {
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

// PointAllAtCopy has tracked files name the copy too, so that none leads a check to the
// original. Diff does not count that as a change, and the next Update takes it back.
func (c *Copy) PointAllAtCopy() error {
	c.pointsAll = true
	var files []tree.Change
	for each := range c.manifest.all {
		if each.namesOriginal {
			files = append(files, tree.Change{Path: each.path, New: each.source})
		}
	}
	tree.Sort(files)
	if err := c.Write(files); err != nil {
		return err
	}
	for _, file := range files {
		c.manifest.find(file.Path).copy = tree.StampAt(c.root, file.Path)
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
	if !bytes.Contains(content, []byte(wayOut)) {
		return content
	}
	return climb().ReplaceAllFunc(content, func(way []byte) []byte {
		return []byte(cmp.Or(c.wayFromOriginal(path.Dir(name), string(way)), c.wayFromOriginal(".", string(way)), string(way)))
	})
}

// wayOut begins each relative path that leaves a copy and the folders around it.
const wayOut = "../../../"

var climb = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\.\./)+[^\s"':,;)]+`) })

// wayFromOriginal returns "" unless way is the shortest from a folder of the copy to a
// neighbour of the original, as `npm install ../lib` writes once it has followed our link.
func (c *Copy) wayFromOriginal(folder, way string) string {
	target := filepath.Join(c.Dir, folder, way)
	shortest, _ := filepath.Rel(filepath.Join(c.Dir, folder), target)
	_, isNeighbour := fsutil.Below(filepath.Join(c.Top, strings.Repeat("../", levelsAbove)), target)
	_, isCopied := fsutil.Below(c.folder, target)
	if _, err := os.Lstat(target); err != nil || !isNeighbour || isCopied || filepath.ToSlash(shortest) != way {
		return ""
	}
	short, _ := filepath.Rel(filepath.Join(c.Top, folder), target)
	return filepath.ToSlash(short)
}

// rewrite gives entry the content that edit makes of its own.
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

// linkNeighbours puts links to what is beside and above the original around the
// copy, so that a path such as ../lib leads where it does from there.
func (c *Copy) linkNeighbours() error {
	original, copied := c.Top, c.Dir
	for range levelsAbove {
		own := filepath.Base(original)
		original = filepath.Dir(original)
		copied = filepath.Dir(copied)
		if copied == c.folder {
			return nil
		}
		if err := c.linkAll(original, copied, own); err != nil {
			return err
		}
	}
	return nil
}

// linkAll makes the folder to hold own, and a link to each other item of from.
func (c *Copy) linkAll(from, to, own string) error {
	const maxNeighbours = 1000 // more are no project's parts
	wanted := map[string]bool{}
	if neighbours, _ := os.ReadDir(from); len(neighbours) <= maxNeighbours {
		for _, item := range neighbours {
			wanted[item.Name()] = item.Name() != own && item.Name() != ".git" && !c.leadsToOriginal(from, item)
		}
	}
	present, err := os.ReadDir(to)
	if err != nil {
		return err
	}
	for _, item := range present {
		path := filepath.Join(to, item.Name())
		if target, _ := os.Readlink(path); wanted[item.Name()] && target == filepath.Join(from, item.Name()) {
			delete(wanted, item.Name())
		} else if item.Name() != own {
			if err := fsutil.RemoveAll(path); err != nil {
				return err
			}
		}
	}
	for name, isWanted := range wanted {
		if isWanted {
			_ = os.Symlink(filepath.Join(from, name), filepath.Join(to, name)) // Windows may not allow it
		}
	}
	return nil
}

func (c *Copy) leadsToOriginal(dir string, item fs.DirEntry) bool {
	if item.Type()&fs.ModeSymlink == 0 {
		return false
	}
	target, _ := filepath.EvalSymlinks(filepath.Join(dir, item.Name()))
	_, isInside := fsutil.Below(c.Top, target)
	return isInside
}

package mirror

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tree"
)

// maxRewritten is the size of the largest file that is searched for paths.
const maxRewritten = 32 << 20

func isBinary(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

// pointedAtCopy returns the content of a file, or the target of a link, with the copy's
// path for the original's. A tracked file stays as it is, or git would show it as changed.
func (c *Copy) pointedAtCopy(name string, entry tree.Entry, content []byte) []byte {
	if c.Mounted || entry.Class == tree.Object {
		return content
	}
	for _, top := range []string{c.Top, c.Alias} {
		if top == "" || !bytes.Contains(content, []byte(top)) || isBinary(content) {
			continue
		}
		if entry.IsLink() || entry.Class != tree.Plain || !c.tracked(name) {
			content = []byte(fsutil.Relocate(string(content), top, c.Dir))
		}
	}
	return content
}

func (c *Copy) pointedAtOriginal(content []byte) []byte {
	if !bytes.Contains(content, []byte(c.Dir)) || isBinary(content) {
		return content
	}
	return bytes.ReplaceAll(content, []byte(c.Dir), []byte(c.Top))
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
	return target == c.Top || strings.HasPrefix(target, c.Top+string(filepath.Separator))
}

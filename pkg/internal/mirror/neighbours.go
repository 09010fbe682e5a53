package mirror

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"agentctl/pkg/internal/fsutil"
)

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

// linkAll fills the folder to with a link to each item of the folder from. The item called own is
// left alone, since it leads to the copy.
func (c *Copy) linkAll(from, to, own string) error {
	wanted := map[string]bool{}
	for _, item := range neighboursIn(from) {
		wanted[item.Name()] = item.Name() != own && item.Name() != ".git" && !c.leadsToOriginal(from, item)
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

// neighboursIn returns what a folder holds, or nothing if that is too much for a project's parent.
func neighboursIn(folder string) []fs.DirEntry {
	const maxNeighbours = 1000
	dir, err := os.Open(folder)
	if err != nil {
		return nil
	}
	defer dir.Close()
	items, _ := dir.ReadDir(maxNeighbours + 1)
	if len(items) > maxNeighbours {
		return nil
	}
	return items
}

func (c *Copy) leadsToOriginal(dir string, item fs.DirEntry) bool {
	if item.Type()&fs.ModeSymlink == 0 {
		return false
	}
	target, _ := filepath.EvalSymlinks(filepath.Join(dir, item.Name()))
	_, isInside := fsutil.Below(c.Top, target)
	return isInside
}

// leavingPrefix begins each relative path that leaves a copy and the folders around it.
const leavingPrefix = "../../../"

var upwardPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\.\./)+[^\s"':,;)]+`) })

// pathFromOriginal translates a relative path that leads from a folder of the copy to a neighbour
// of the original, as `npm install ../lib` writes once it has followed our link. It returns the
// path from the same folder of the original, or "" for any other path.
func (c *Copy) pathFromOriginal(folder, relative string) string {
	target := filepath.Join(c.Dir, folder, relative)
	shortest, _ := filepath.Rel(filepath.Join(c.Dir, folder), target)
	_, isNeighbour := fsutil.Below(filepath.Join(c.Top, strings.Repeat("../", levelsAbove)), target)
	_, isCopied := fsutil.Below(c.folder, target)
	if !isNeighbour || isCopied || filepath.ToSlash(shortest) != relative {
		return ""
	}
	if _, err := os.Lstat(target); err != nil {
		return ""
	}
	short, _ := filepath.Rel(filepath.Join(c.Top, folder), target)
	return filepath.ToSlash(short)
}

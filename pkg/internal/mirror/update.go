package mirror

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tree"
)

// An update is one run of Copy.Update. It copies what has changed on either side since the last
// run.
type update struct {
	*Copy
	ctx    context.Context
	pool   tree.Pool
	source *Source
	wanted map[string][]selected

	mu      sync.Mutex
	next    manifest // replaces the Copy's manifest at the end
	changed bool     // next differs from the Copy's manifest
}

func (c *Copy) copyAll(ctx context.Context, source *Source, wanted *selection) error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(c.Dir, 0o755); err != nil {
		return err
	}
	top, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	defer top.Close()
	u := &update{Copy: c, ctx: ctx, pool: tree.NewPool(ctx), source: source, wanted: wanted.folders}
	u.next = make(manifest, len(wanted.folders))
	if err := u.pool.Finish(u.folder(top, ".")); err != nil {
		return err
	}
	if err := c.Store.Flush(); err != nil {
		return err
	}
	c.manifest = u.next
	if c.manifest.hasEmbeddedPath() {
		c.outdatePrograms(top)
	} else if !u.changed {
		return nil
	}
	return c.manifest.save(manifestPath(c.folder))
}

// folderOf is path.Dir for a path that is clean already.
func folderOf(name string) string {
	folder, _ := path.Split(name)
	if folder == "" {
		return "."
	}
	return folder[:len(folder)-1]
}

func (m manifest) hasEmbeddedPath() bool {
	for each := range m.all {
		if each.embedsOriginal {
			return true
		}
	}
	return false
}

// outdatePrograms dates all sources now, so that any build tool makes again the
// programs that have the original's path built in.
func (c *Copy) outdatePrograms(top *os.Root) {
	now := time.Now()
	for each := range c.manifest.all {
		if each.source.Class == tree.Plain && each.source.Mode.IsRegular() && !each.embedsOriginal {
			_ = top.Chtimes(each.path, time.Time{}, now) // the stamp tells how it went
			each.copy = tree.StampAt(top, each.path)
		}
	}
}

// folder updates a folder that exists in the copy, and then its subfolders.
func (u *update) folder(dir *os.Root, name string) error {
	if err := u.items(dir, name); err != nil {
		return err
	}
	for _, want := range u.wanted[name] {
		if !want.Mode.IsDir() {
			continue
		}
		err := u.pool.Enter(dir, path.Base(want.path), func(inner *os.Root) error { return u.folder(inner, want.path) })
		if err != nil {
			return err
		}
	}
	return nil
}

// items gives a folder the items that are wanted, and no others.
func (u *update) items(dir *os.Root, folder string) error {
	wanted, earlier := u.wanted[folder], u.manifest[folder]
	present := tree.ReadItems(dir, ".")
	if u.isAllCurrent(wanted, earlier, present) {
		u.note(folder, earlier, false)
		return nil
	}
	for _, item := range present {
		if !u.wants(path.Join(folder, item.Name)).Exists() {
			if err := remove(dir, item.Name); err != nil {
				return err
			}
		}
	}
	now := make([]copied, 0, len(wanted))
	for _, want := range wanted {
		have, _ := tree.FindItem(present, path.Base(want.path))
		each, err := u.item(dir, want, findCopied(earlier, want.path), have)
		if err != nil {
			return fmt.Errorf("%s: %w", want.path, fsutil.WithoutPath(err))
		}
		if each.source.Exists() {
			now = append(now, each)
		}
	}
	u.note(folder, now, !slices.Equal(now, earlier))
	return nil
}

// wants returns the state that a path is to have.
func (u *update) wants(name string) tree.Entry {
	paths := u.wanted[folderOf(name)]
	i, found := slices.BinarySearchFunc(paths, name, func(s selected, name string) int { return strings.Compare(s.path, name) })
	if !found {
		return tree.Entry{}
	}
	return paths[i].Entry
}

func (u *update) note(folder string, paths []copied, changed bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.next[folder] = paths
	u.changed = u.changed || changed
}

// isAllCurrent reports whether a folder needs no work, as most do not.
func (u *update) isAllCurrent(wanted []selected, earlier []copied, present []tree.Item) bool {
	if len(wanted) != len(earlier) || !areUntouched(earlier, present) {
		return false
	}
	for i := range wanted {
		if !u.isCopyOf(&earlier[i], wanted[i]) {
			return false
		}
	}
	return true
}

// isCopyOf reports whether was is a copy of the original as it is now.
func (u *update) isCopyOf(was *copied, want selected) bool {
	if was.path != want.path || was.source.Class != want.Class {
		return false
	}
	if was.source.Mode != want.Mode || was.source.Stamp != want.Stamp {
		return false
	}
	return want.Mode.IsDir() || !isStored(want.Entry) || u.Store.Has(was.source)
}

// item brings one path up to date. Was is nil if the path is new, and have is zero if the copy has
// nothing there.
func (u *update) item(dir *os.Root, want selected, was *copied, have tree.Item) (copied, error) {
	switch {
	case was != nil && u.isCopyOf(was, want) && was.isUntouched(have.Mode, have.Stamp):
		return *was, nil
	case want.Mode.IsDir():
		return copied{path: want.path, source: want.Entry}, makeFolder(dir, want, have)
	}
	if have.Name != "" {
		if err := remove(dir, have.Name); err != nil {
			return copied{}, err
		}
	}
	return u.makeFile(dir, want)
}

func remove(dir *os.Root, name string) error {
	if dir.Remove(name) == nil {
		return nil
	}
	return fsutil.RemoveAll(filepath.Join(dir.Name(), name))
}

// folderMode returns the mode of the copy of a folder, which must be open to its owner.
func folderMode(original fs.FileMode) fs.FileMode { return original | 0o700 }

func makeFolder(dir *os.Root, want selected, have tree.Item) error {
	base := path.Base(want.path)
	if !have.Mode.IsDir() {
		_ = dir.Remove(base) // mostly there is nothing
		if err := dir.Mkdir(base, 0o700); err != nil {
			return err
		}
	}
	return dir.Chmod(base, folderMode(want.Mode))
}

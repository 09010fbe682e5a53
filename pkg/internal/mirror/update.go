package mirror

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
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
	top    *os.Root // of the copy
	source *Source
	wanted *selection

	mu   sync.Mutex
	next manifest // replaces the Copy's manifest at the end
	// changed means that next differs from the Copy's manifest by more than the stamps of folders.
	changed bool
	// restamped counts the folders that differ by their stamp alone.
	restamped int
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
	dir, err := tree.OpenDir(top, ".")
	if err != nil {
		return err
	}
	defer dir.Close()
	u := &update{Copy: c, ctx: ctx, pool: tree.NewPool(ctx), top: top, source: source, wanted: wanted}
	u.next = make(manifest, len(wanted.folders))
	if err := u.pool.Finish(u.folder(dir, ".")); err != nil {
		return err
	}
	if err := c.Store.Flush(); err != nil {
		return err
	}
	c.manifest = u.next
	if c.manifest.hasEmbeddedPath() {
		c.outdatePrograms(top)
	} else if !u.isWorthSaving() {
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
			c.manifest.restamp(top, each.path)
		}
	}
}

// folder updates a folder that exists in the copy, and then its subfolders.
func (u *update) folder(dir *tree.Dir, name string) error {
	if err := u.items(dir, name); err != nil {
		return err
	}
	for _, want := range u.wanted.folders[name] {
		if !want.Mode.IsDir() {
			continue
		}
		err := u.pool.Enter(dir, want.Name, func(inner *tree.Dir) error { return u.folder(inner, path.Join(name, want.Name)) })
		if err != nil {
			return err
		}
	}
	return nil
}

// items gives a folder the items that are wanted, and no others.
func (u *update) items(dir *tree.Dir, name string) error {
	earlier := u.manifest[name]
	present, isUntouched := dir.Reread(earlier.made)
	if isUntouched && slices.EqualFunc(earlier.paths, u.wanted.folders[name], u.isCopyOf) { // as most are
		u.note(name, copiedFolder{earlier.paths, present}, false)
		return nil
	}
	root, err := u.top.OpenRoot(name)
	if err != nil {
		return err
	}
	defer root.Close()
	now, err := u.refill(target{dir, root}, name, present.Items)
	u.note(name, now, true)
	return err
}

// A target is a folder of the copy that is being written to.
type target struct {
	*tree.Dir
	root *os.Root
}

// refill removes and copies what is needed to bring a folder with the present items up to date.
func (u *update) refill(to target, name string, present []tree.Item) (now copiedFolder, err error) {
	for _, item := range present {
		if !u.wanted.find(path.Join(name, item.Name)).Exists() {
			if err := remove(to.root, item.Name); err != nil {
				return now, err
			}
		}
	}
	wanted, earlier := u.wanted.folders[name], u.manifest[name]
	now.paths = make([]copied, 0, len(wanted))
	now.made.Items = make([]tree.Item, 0, len(wanted))
	for _, want := range wanted {
		file := path.Join(name, want.Name)
		have, _ := tree.FindItem(present, want.Name)
		each, made := earlier.find(file)
		if each == nil || have != *made || !u.isCopyOf(*each, want) {
			each = &copied{path: file, source: want.entry()}
			have, err = u.replace(to, each, have)
		}
		if errors.Is(err, errLeftOut) {
			err = nil
			continue
		}
		if err != nil {
			return now, fmt.Errorf("%s: %w", file, fsutil.WithoutPath(err))
		}
		now.paths = append(now.paths, *each)
		now.made.Items = append(now.made.Items, have)
	}
	return now, nil
}

func (u *update) note(name string, folder copiedFolder, changed bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.next[name] = folder
	if changed {
		u.changed = true
	} else if folder.made.Stamp != u.manifest[name].made.Stamp {
		u.restamped++
	}
}

// isWorthSaving reports whether to save the next manifest. An old stamp of a folder costs only a
// reading of its names.
func (u *update) isWorthSaving() bool { return u.changed || u.restamped > len(u.next)/10 }

// isCopyOf reports whether was is a copy of the original as it is now.
func (u *update) isCopyOf(was copied, want selected) bool {
	if path.Base(was.path) != want.Name || was.source.Class != want.class {
		return false
	}
	if was.source.Mode != want.Mode || was.source.Stamp != want.Stamp {
		return false
	}
	return want.Mode.IsDir() || !isStored(was.source) || u.Store.Has(was.source)
}

// replace copies a path over what the copy has there, which is zero for nothing, and returns the result.
func (u *update) replace(to target, each *copied, have tree.Item) (made tree.Item, err error) {
	if err := u.ctx.Err(); err != nil {
		return tree.Item{}, err
	}
	name, mode := path.Base(each.path), each.source.Mode
	keepsFolder := mode.IsDir() && have.Mode.IsDir()
	if have.Name != "" && !keepsFolder {
		if err := remove(to.root, name); err != nil {
			return tree.Item{}, err
		}
	}
	if mode.IsDir() {
		mode |= 0o700 // the copy of a folder must be open to its owner
	}
	switch {
	case keepsFolder:
		made = have
	case mode.IsDir():
		err = to.root.Mkdir(name, mode.Perm())
		made = to.Item(name)
	case each.source.IsLink():
		return u.copyLink(to, each)
	case u.needsReading(each.source):
		made, err = u.copyThroughMemory(to, each)
	default:
		made, err = u.copyInKernel(to, each)
	}
	if err != nil || made.Mode == mode {
		return made, err
	}
	err = to.root.Chmod(name, mode)
	return to.Item(name), err
}

func remove(dir *os.Root, name string) error {
	if dir.Remove(name) == nil {
		return nil
	}
	return fsutil.RemoveAll(filepath.Join(dir.Name(), name))
}

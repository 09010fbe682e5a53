package tree

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
)

// Walk calls visit for everything below a folder, in no order, and gives all entries the same
// class. The calls never overlap. If visit returns [fs.SkipDir] for a folder, that is not entered.
func (f Folder) Walk(ctx context.Context, name string, class Class, visit func(name string, entry Entry) error) error {
	skipped := map[string]bool{}
	return f.WalkFolders(ctx, name, func(folder string, items []Item) error {
		if skipped[folder] {
			return fs.SkipDir
		}
		for _, item := range items {
			name := join(folder, item.Name)
			err := visit(name, item.Entry(class))
			if errors.Is(err, fs.SkipDir) {
				skipped[name] = true
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

// WalkFolders calls visit with the items of a folder, and then of those below it, in no order. The
// calls never overlap. Visit may keep the items, but not change them. It may return [fs.SkipDir]
// or [fs.SkipAll].
func (f Folder) WalkFolders(ctx context.Context, name string, visit func(folder string, items []Item) error) error {
	dir, err := f.openDir(name)
	if err != nil {
		return unlessUnreadable(err)
	}
	defer dir.Close()
	w := walker{Folder: f, pool: NewPool(ctx), visit: visit}
	err = w.pool.Finish(w.walk(dir, name))
	if w.skipped {
		return nil
	}
	return err
}

type walker struct {
	Folder
	pool Pool

	mu      sync.Mutex
	visit   func(string, []Item) error
	skipped bool // visit has asked for no more
}

func (w *walker) walk(dir *Dir, folder string) error {
	reading := dir.Read()
	reading.Items = slices.DeleteFunc(reading.Items, Item.IsSpecial)
	w.note(folder, reading)
	switch err := w.show(folder, reading.Items); {
	case errors.Is(err, fs.SkipDir):
		return nil
	case err != nil:
		return err
	}
	latest := int64(0)
	for _, item := range reading.Items {
		latest = max(latest, item.Changed)
		if !item.Mode.IsDir() {
			continue
		}
		name := join(folder, item.Name)
		if err := w.pool.EnterIfReadable(dir, item.Name, func(inner *Dir) error { return w.walk(inner, name) }); err != nil {
			return err
		}
	}
	waitPastTick(latest)
	return nil
}

func (w *walker) show(folder string, items []Item) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.visit(folder, items)
	w.skipped = w.skipped || errors.Is(err, fs.SkipAll)
	return err
}

package tree

import (
	"context"
	"errors"
	"io/fs"
	"sync"
)

// Walk calls visit for everything below a folder, in no order, and gives all entries the same
// class. The calls never overlap. Visit may return [fs.SkipDir] or [fs.SkipAll].
func (f Folder) Walk(ctx context.Context, name string, class Class, visit func(name string, entry Entry) error) error {
	w := walker{Folder: f, pool: NewPool(ctx), class: class, visit: visit}
	err := w.pool.Finish(w.walk(name))
	if w.skipped {
		return nil
	}
	return err
}

type walker struct {
	Folder
	pool  Pool
	class Class

	mu      sync.Mutex
	visit   func(string, Entry) error
	skipped bool // visit has asked for no more
}

func (w *walker) walk(folder string) error {
	subfolders, err := w.show(folder, w.items(folder))
	if err != nil {
		return err
	}
	for _, name := range subfolders {
		if err := w.pool.Do(func() error { return w.walk(name) }); err != nil {
			return err
		}
	}
	return nil
}

// show calls visit for the items of one folder, and returns the subfolders to walk next.
func (w *walker) show(folder string, items []Item) (subfolders []string, err error) {
	latest := int64(0)
	defer func() { waitPastTick(latest) }()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, item := range items {
		if item.IsSpecial() {
			continue
		}
		latest = max(latest, item.Changed)
		name := join(folder, item.Name)
		switch err := w.visit(name, item.entry(w.class)); {
		case errors.Is(err, fs.SkipDir):
		case err != nil:
			w.skipped = w.skipped || errors.Is(err, fs.SkipAll)
			return nil, err
		case item.Mode.IsDir():
			subfolders = append(subfolders, name)
		}
	}
	return subfolders, nil
}

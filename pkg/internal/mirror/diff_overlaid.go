package mirror

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"agentctl/pkg/internal/overlay"
	"agentctl/pkg/internal/tree"
)

// DiffOverlaid returns the sorted changes at and below the wanted paths, which are overlaid. It
// reads them from the upper layer: its files, whiteouts and opaque folders. The merged view would
// not do, as it is undefined once others change the original.
//
// If others may have changed a file since began, its Old state gets a zero stamp. That matches no
// file, so a delivery will not silently replace their work.
func (c *Copy) DiffOverlaid(ctx context.Context, wanted map[string]bool, began Mark) ([]tree.Change, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	lower, err := os.OpenRoot(c.Top)
	if err != nil {
		return nil, err
	}
	defer lower.Close()
	upper, err := os.OpenRoot(c.Dir)
	if err != nil {
		return nil, err
	}
	defer upper.Close()
	d := &layerDiff{Copy: c, lower: lower, upper: upper, began: began, wanted: wanted, above: map[string]bool{}}
	for name := range wanted {
		for folder := folderOf(name); !d.above[folder]; folder = folderOf(folder) {
			d.above[folder] = true
		}
	}
	top := tree.Item{Mode: os.ModeDir}
	err = d.folder(ctx, layered{path: ".", lower: top, upper: top})
	tree.Sort(d.changes)
	return d.changes, err
}

// A layerDiff is one walk of the upper layer beside the original, which is the lower.
type layerDiff struct {
	*Copy
	lower, upper *os.Root
	began        Mark
	// above holds the folders on the way to what is wanted.
	wanted, above map[string]bool
	changes       []tree.Change
}

// A layered is one path in both layers. Each of its flags also holds for all that is below it.
type layered struct {
	path         string
	lower, upper tree.Item // zero where there is nothing

	isWanted bool
	// isHidden means that the upper layer has removed what the lower has here.
	isHidden bool
	// isNew means that there was nothing here when the work began.
	isNew bool
	// isReplaced means that others have moved a folder here, and isGone that they have removed what was here.
	isReplaced, isGone bool
}

func (d *layerDiff) folder(ctx context.Context, folder layered) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	lower, err := readingOf(d.lower, folder.path, folder.lower)
	if err != nil {
		return err
	}
	upper, err := readingOf(d.upper, folder.path, folder.upper)
	if err != nil {
		return err
	}
	if upper.IsPartial { // Diff names it as closed
		return nil
	}
	if len(lower.Items) > 0 && !folder.isHidden {
		if folder.isHidden, err = overlay.IsOpaque(filepath.Join(d.Dir, folder.path)); err != nil {
			return fmt.Errorf("%s: %w", folder.path, err)
		}
	}
	if folder.lower.Mode.IsDir() && !folder.isReplaced && d.IsOverlaid(folder.path) {
		folder.isReplaced = d.began.isReplaced(folder.path, tree.StampAt(d.lower, folder.path))
	}
	for _, each := range folder.children(lower.Items, upper.Items) {
		if err := d.item(ctx, each); err != nil {
			return err
		}
	}
	return nil
}

// readingOf returns what a path holds, which is nothing unless item is a folder.
func readingOf(root *os.Root, name string, item tree.Item) (tree.Reading, error) {
	if !item.Mode.IsDir() {
		return tree.Reading{}, nil
	}
	dir, err := tree.OpenDir(root, name)
	if tree.IsUnreadable(err) {
		return tree.Reading{IsPartial: true}, nil
	} else if err != nil {
		return tree.Reading{}, err
	}
	defer dir.Close()
	return dir.Read(), nil
}

// children returns the paths in a folder that the upper layer has written or removed.
func (l layered) children(lower, upper []tree.Item) (children []layered) {
	add := func(name string) {
		child := l
		child.path = path.Join(l.path, name)
		child.lower, _ = tree.FindItem(lower, name)
		child.upper, _ = tree.FindItem(upper, name)
		child.isHidden = l.isHidden || !child.upper.Mode.IsDir()
		children = append(children, child)
	}
	for _, item := range upper {
		add(item.Name)
	}
	for _, item := range lower {
		if _, isAdded := tree.FindItem(upper, item.Name); l.isHidden && !isAdded {
			add(item.Name)
		}
	}
	return children
}

func (d *layerDiff) item(ctx context.Context, l layered) error {
	l.isWanted = l.isWanted || d.wanted[l.path]
	if !l.isWanted && !d.above[l.path] {
		return nil
	}
	change := tree.Change{Path: l.path, Old: entryOf(l.lower), New: entryOf(l.upper)}
	existed, isKnown := d.began.had(l.path)
	l.isNew = l.isNew || isKnown && !existed
	if l.isNew && !change.New.Exists() && !d.wanted[l.path] {
		return nil // a package that others have added meanwhile, and that an install here has pruned
	}
	_, isShared := d.began.names[l.path] // to add a package is no edit of the folder that holds it
	if existed && !isShared && !change.Old.Exists() {
		l.isGone = true
	}
	if l.isWanted {
		d.add(change, l)
	}
	if !l.lower.Mode.IsDir() && !l.upper.Mode.IsDir() {
		return nil
	}
	return d.folder(ctx, l)
}

// entryOf takes a whiteout, like any other special file, for nothing.
func entryOf(item tree.Item) tree.Entry {
	if item.Name == "" || item.IsSpecial() {
		return tree.Entry{}
	}
	return item.Entry(tree.Bulk)
}

// add notes a change, unless it is none. Its Old state is the present one, which others may have made.
func (d *layerDiff) add(change tree.Change, l layered) {
	isWhiteout := l.upper.IsSpecial()
	switch {
	case change.Old.Mode.IsDir() && change.New.Mode.IsDir():
		if change.Old.Mode == change.New.Mode || d.began.isBefore(tree.StampAt(d.lower, l.path).Changed) {
			return // the mode may be of their choosing
		}
	case change.Old.IsFile() && (l.isReplaced || d.isTouched(change)):
		change.Old.Stamp = tree.Stamp{}
	case change.Old.Exists():
	case l.isGone && change.New.IsFile(), isWhiteout: // there was something, and they may yet put it back
		change.Old = tree.Entry{Class: tree.Bulk}
	case !change.New.Exists():
		return
	}
	d.changes = append(d.changes, change)
}

// isTouched reports whether others have written the Old file of change since the work began.
func (d *layerDiff) isTouched(change tree.Change) bool {
	if !d.began.isBefore(change.Old.Changed) {
		return false
	}
	if d.began.isBefore(change.Old.Modified) || !tree.IsLinkedAt(d.lower, change.Path) {
		return true
	}
	// An install elsewhere may have linked it from the same store. One here changes its folder too.
	return d.began.isBefore(tree.StampAt(d.lower, folderOf(change.Path)).Changed)
}

package tree

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"
)

// An Item is one file, link or subfolder in a folder.
type Item struct {
	Name  string
	Mode  fs.FileMode
	Stamp // zero for a subfolder
}

// Entry returns the state of the item, without its content.
func (i Item) Entry(class Class) Entry { return Entry{Class: class, Mode: i.Mode, Stamp: i.Stamp} }

// IsSpecial reports whether i is a pipe, a socket or a device. Those are never listed or copied.
func (i Item) IsSpecial() bool { return i.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// FindItem looks a name up in items that are sorted by name.
func FindItem(items []Item, name string) (Item, bool) {
	i, found := slices.BinarySearchFunc(items, name, func(i Item, name string) int { return strings.Compare(i.Name, name) })
	if !found {
		return Item{}, false
	}
	return items[i], true
}

// A Reading is what a folder held at one time.
type Reading struct {
	// Stamp changes whenever a name is added to the folder or removed. It is zero where that is
	// not certain.
	Stamp Stamp
	// Items are sorted by name.
	Items []Item
	// IsPartial means that some items could not be read, and are left out.
	IsPartial bool
}

// Read returns what the folder holds.
func (d *Dir) Read() Reading {
	stamp := d.settledStamp() // first, so that a change during the reading outdates it
	items, err := d.items()
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	if err != nil {
		return Reading{Items: items, IsPartial: true}
	}
	return Reading{Stamp: stamp, Items: items}
}

// Reread is Read for a folder that is likely to be as it was, and reports whether its items are.
// While the folder keeps its stamp, its names need not be read again, which halves the time.
func (d *Dir) Reread(earlier Reading) (now Reading, isSame bool) {
	hasSameNames := earlier.Stamp != Stamp{} && d.stamp() == earlier.Stamp
	hasChanged := func(item Item) bool { return d.Item(item.Name) != item }
	if hasSameNames && !slices.ContainsFunc(earlier.Items, hasChanged) {
		return earlier, true
	}
	now = d.Read()
	return now, now.IsPartial == earlier.IsPartial && slices.Equal(now.Items, earlier.Items)
}

// Item returns what has a name in the folder, or the zero value.
func (d *Dir) Item(name string) Item {
	item, _ := d.lstat(name)
	return item
}

// IsUnreadable reports whether err is about a path that is gone, or that no command could read
// either. Any other error, such as a lack of descriptors, says nothing about the path.
func IsUnreadable(err error) bool {
	reasons := []error{fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR, syscall.ELOOP}
	return slices.ContainsFunc(reasons, func(reason error) bool { return errors.Is(err, reason) })
}

func unlessUnreadable(err error) error {
	if IsUnreadable(err) {
		return nil
	}
	return err
}

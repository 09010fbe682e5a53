//go:build !linux

package tree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// A Dir is an open folder.
type Dir struct{ root *os.Root }

// OpenDir opens a subfolder of root.
func OpenDir(root *os.Root, name string) (*Dir, error) {
	inner, err := root.OpenRoot(name)
	return &Dir{inner}, err
}

// openPath opens a folder by its absolute path.
func openPath(path string) (*Dir, error) {
	root, err := os.OpenRoot(path)
	return &Dir{root}, err
}

// open opens a subfolder, but not a link to one.
func (d *Dir) open(name string) (*Dir, error) {
	if !d.Item(name).Mode.IsDir() {
		return nil, syscall.ENOTDIR
	}
	return OpenDir(d.root, name)
}

// Close closes the folder.
func (d *Dir) Close() { d.root.Close() }

// The stamps of folders are relied on only under Linux.
func (d *Dir) stamp() Stamp        { return Stamp{} }
func (d *Dir) settledStamp() Stamp { return Stamp{} }

func (d *Dir) lstat(name string) (Item, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return Item{}, err
	}
	return itemOf(info), nil
}

// items returns the items that can be read, and why another cannot.
func (d *Dir) items() (items []Item, err error) {
	file, err := d.root.Open(".")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	infos, err := file.Readdir(-1)
	for _, info := range infos {
		items = append(items, itemOf(info))
	}
	return items, err
}

func itemOf(info fs.FileInfo) Item {
	item := Item{Name: info.Name(), Mode: info.Mode()}
	if !info.IsDir() {
		item.Stamp = stampOf(info)
	}
	return item
}

// WriteFile makes a new file with a date, and with as much of a mode as the umask allows.
func (d *Dir) WriteFile(name string, content []byte, mode fs.FileMode, date time.Time) (Item, error) {
	if err := d.root.WriteFile(name, content, mode.Perm()); err != nil {
		return Item{}, err
	}
	err := d.root.Chtimes(name, time.Time{}, date)
	return d.Item(name), err
}

// ReadStart fills buffer from the start of a file, and returns the part that the file had bytes for.
func ReadStart(path string, buffer []byte) ([]byte, error) {
	// O_NONBLOCK keeps this from waiting, should the file have become a pipe.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	length, err := file.ReadAt(buffer, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffer[:length], err
}

package check

import (
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// A disk gives a survey files as a program outside the sandbox finds them, from the
// folder that it names. Unlike a [folder], it follows paths and links that lead out.
type disk string

func (d disk) path(file string) string { return filepath.Join(string(d), filepath.FromSlash(file)) }

func (d disk) Paths() iter.Seq[string] {
	top, err := os.OpenRoot(string(d))
	if err != nil {
		return slices.Values([]string{})
	}
	defer top.Close()
	return slices.Values(folder{top}.find(func(string) bool { return true }))
}

func (d disk) Has(file string) bool {
	_, err := os.Lstat(d.path(file))
	return err == nil
}

func (d disk) ReadFile(file string) ([]byte, error) {
	content, err := d.open(file)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, maxScript))
}

// open refuses a pipe or a device, whose reader could wait for ever.
func (d disk) open(file string) (*os.File, error) {
	info, err := os.Stat(d.path(file))
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return os.OpenFile(d.path(file), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

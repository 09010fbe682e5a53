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

// A disk gives a survey files as a program outside the sandbox finds them. Unlike a [folder],
// it follows paths and links that lead out. It remembers its answers, so that
// [disk.isUnchanged] can tell whether another survey would get the same.
type disk struct {
	top      string
	contents map[string]content // of the files that were read
	present  map[string]bool    // for the files that were only looked for
	// isPartial means that it also gave answers that it does not remember.
	isPartial bool
}

// A content is the first maxScript bytes of a file.
type content struct {
	text     string
	readable bool
}

func newDisk(top string) *disk {
	return &disk{top: top, contents: map[string]content{}, present: map[string]bool{}}
}

func (d *disk) path(file string) string { return filepath.Join(d.top, filepath.FromSlash(file)) }

// isUnchanged reports whether all that d was asked is known to be as it was.
func (d *disk) isUnchanged() bool {
	if d.isPartial {
		return false
	}
	for file, was := range d.contents {
		if readContent(d.path(file)) != was {
			return false
		}
	}
	for file, was := range d.present {
		if isPresent(d.path(file)) != was {
			return false
		}
	}
	return true
}

func (d *disk) Has(file string) bool {
	if d.contents[file].readable {
		return true
	}
	if _, isKnown := d.present[file]; !isKnown {
		d.present[file] = isPresent(d.path(file))
	}
	return d.present[file]
}

func (d *disk) ReadFile(file string) ([]byte, error) {
	if _, isKnown := d.contents[file]; !isKnown {
		d.contents[file] = readContent(d.path(file))
	}
	if !d.contents[file].readable {
		return nil, fs.ErrInvalid
	}
	return []byte(d.contents[file].text), nil
}

// copyFile writes the whole of a file to w, however long it is.
func (d *disk) copyFile(w io.Writer, file string) error {
	start, err := d.ReadFile(file)
	if err != nil {
		return err
	}
	if len(start) < maxScript {
		_, err = w.Write(start)
		return err
	}
	d.isPartial = true
	whole, err := openPlain(d.path(file))
	if err != nil {
		return err
	}
	defer whole.Close()
	_, err = io.Copy(w, whole)
	return err
}

func (d *disk) Paths() iter.Seq[string] {
	d.isPartial = true
	top, err := os.OpenRoot(d.top)
	if err != nil {
		return slices.Values([]string{})
	}
	defer top.Close()
	return slices.Values(folder{top}.find(func(string) bool { return true }))
}

// list returns the entries of a folder, or none if it cannot be read.
func (d *disk) list(folder string) []fs.DirEntry {
	d.isPartial = true
	entries, _ := os.ReadDir(d.path(folder))
	return entries
}

func isPresent(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readContent(path string) content {
	file, err := openPlain(path)
	if err != nil {
		return content{}
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxScript))
	return content{text: string(text), readable: err == nil}
}

// openPlain refuses a pipe or a device, whose reader could wait for ever.
func openPlain(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

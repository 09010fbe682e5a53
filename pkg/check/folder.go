package check

import (
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"agentctl/pkg/internal/fsutil"
)

// maxScript is as much of a file on disk as is read to follow it.
const maxScript = 1 << 20

// A folder gives a survey the files on disk. It lists none, so that a run of a check
// does not pay for a walk. The zero value is empty.
type folder struct{ root *os.Root }

func openFolder(dir string) folder {
	root, _ := os.OpenRoot(dir) // the shell will say what is wrong with it
	return folder{root}
}

func (f folder) close() {
	if f.root != nil {
		f.root.Close()
	}
}

func (folder) Paths() iter.Seq[string] { return func(func(string) bool) {} }

func (f folder) Has(path string) bool {
	if f.root == nil {
		return false
	}
	_, err := f.root.Stat(filepath.FromSlash(path))
	return err == nil
}

func (f folder) ReadFile(path string) ([]byte, error) {
	if f.root == nil {
		return nil, fs.ErrNotExist
	}
	file, _, err := fsutil.OpenRegular(f.root, filepath.FromSlash(path))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxScript))
}

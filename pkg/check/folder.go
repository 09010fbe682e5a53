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

func (folder) Paths() iter.Seq[string] { return func(func(string) bool) {} }

// find walks the folder for the wanted files, outside installed dependencies.
func (f folder) find(wanted func(file string) bool) (found []string) {
	if f.root == nil {
		return nil
	}
	_ = fs.WalkDir(f.root.FS(), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // the rest may still be read
		case entry.IsDir() && (installFolders + " .git").MatchName(file):
			return fs.SkipDir
		case wanted(file):
			found = append(found, file)
		}
		return nil
	})
	return found
}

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

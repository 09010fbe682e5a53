package tree

import (
	"context"
	"slices"
	"sync"
)

// A Survey remembers the folders that were read for a listing or a walk. It can tell that none has
// changed in far less time than it takes to list them again. A nil Survey remembers nothing.
type Survey struct {
	mu      sync.Mutex
	folders []surveyed
}

type surveyed struct {
	path string // absolute
	Reading
}

func (s *Survey) note(folders ...surveyed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.folders = append(s.folders, folders...)
}

// Add makes s remember the folders of other too.
func (s *Survey) Add(other *Survey) { s.note(other.folders...) }

// IsCurrent reports whether each folder is known to hold what it did.
func (s *Survey) IsCurrent(ctx context.Context) bool {
	if s == nil {
		return false
	}
	const foldersPerJob = 16
	var err error
	pool := NewPool(ctx)
	for folders := range slices.Chunk(s.folders, foldersPerJob) {
		if err = pool.Do(func() error { return compareFolders(folders) }); err != nil {
			break
		}
	}
	return pool.Finish(err) == nil
}

func compareFolders(folders []surveyed) error {
	for _, folder := range folders {
		dir, err := openPath(folder.path)
		if err != nil {
			return err
		}
		_, isSame := dir.Reread(folder.Reading)
		dir.Close()
		if !isSame {
			return ErrChanged
		}
	}
	return nil
}

// Package tempdir makes temporary folders that do not outlast a killed process for long.
// [Make] locks each folder while it is in use, and removes the unlocked folders of earlier processes.
package tempdir

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"agentctl/pkg/internal/fsutil"
)

const prefix = "agentctl-tmp-"

// minAge keeps a folder that is about to be locked from being taken for abandoned.
const minAge = time.Minute

var sweepOnce sync.Once

// Make returns a new folder, without links in its path, and the function that removes it.
func Make() (dir string, remove func() error, err error) {
	sweepOnce.Do(sweep)
	if dir, err = os.MkdirTemp("", prefix); err != nil {
		return "", nil, err
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	lock := lockOf(dir)
	_, _ = lock.TryRLock() // where folders cannot be locked, sweep removes none
	return dir, func() error {
		lock.Close()
		return fsutil.RemoveAll(dir)
	}, nil
}

func lockOf(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

func sweep() {
	folder, err := os.Open(os.TempDir())
	if err != nil {
		return
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			removeIfAbandoned(filepath.Join(os.TempDir(), name))
		}
	}
}

func removeIfAbandoned(dir string) {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return
	}
	if !fsutil.IsOurs(info) || time.Since(info.ModTime()) < minAge {
		return
	}
	lock := lockOf(dir)
	defer lock.Close()
	if free, _ := lock.TryLock(); free {
		_ = fsutil.RemoveAll(dir) // the next process tries again
	}
}

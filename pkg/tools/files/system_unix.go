//go:build unix

package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"
	"time"
)

// keepOwner matters when root, as in a container, edits a user's checkout.
func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid)) // only root may give a file away
	}
}

// hasOtherNames reports whether a file is hard-linked.
func hasOtherNames(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}

// lockFolderOf makes processes take turns to change a file. The lock is on its
// folder, since each change makes a new file. Where there is no lock to be had in
// time, the change goes ahead, and store still looks for another process's change.
func lockFolderOf(ctx context.Context, root *os.Root, name string) (unlock func()) {
	const maxWait = 5 * time.Second
	folder, err := root.OpenFile(path.Dir(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return func() {}
	}
	for began := time.Now(); ctx.Err() == nil && time.Since(began) < maxWait; time.Sleep(time.Millisecond) {
		err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
	}
	return func() { folder.Close() }
}

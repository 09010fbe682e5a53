//go:build unix

package files

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters when root, as in a container, edits a user's checkout.
func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(stat.Uid), int(stat.Gid)) // only root may give a file away
	}
}

//go:build unix

package fsutil

import (
	"io/fs"
	"os"
	"syscall"
)

// IsOurs reports whether this user owns a file.
func IsOurs(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

//go:build linux || darwin

package tree

import (
	"io/fs"
	"os"
	"syscall"
)

func stampOf(info fs.FileInfo) Stamp {
	stat := info.Sys().(*syscall.Stat_t)
	return Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), Changed: changeTime(stat), Inode: stat.Ino}
}

// inheritOwner keeps root from taking over the files of the user whose folder it is.
func inheritOwner(root *os.Root, name string, from fs.FileInfo) {
	if stat := from.Sys().(*syscall.Stat_t); os.Geteuid() == 0 && stat.Uid|stat.Gid != 0 {
		_ = root.Lchown(name, int(stat.Uid), int(stat.Gid)) // a container may not know that user
	}
}

// HasOtherNames reports whether a file is hard-linked.
func HasOtherNames(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink > 1 }

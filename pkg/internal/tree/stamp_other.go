//go:build !linux && !darwin

package tree

import (
	"io/fs"
	"os"
)

func stampOf(info fs.FileInfo) Stamp {
	return Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), Changed: info.ModTime().UnixNano()}
}

func inheritOwner(*os.Root, string, fs.FileInfo) {}

// HasOtherNames reports whether a file is known to be hard-linked.
func HasOtherNames(fs.FileInfo) bool { return false }

//go:build !unix

package fsutil

import "io/fs"

// IsOurs reports whether this user owns a file, as far as can be told.
func IsOurs(fs.FileInfo) bool { return true }

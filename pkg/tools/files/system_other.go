//go:build !unix

package files

import (
	"context"
	"io/fs"
	"os"
)

// keepOwner has nothing to do where a new file takes its rights from its folder.
func keepOwner(*os.File, fs.FileInfo) {}

func hasOtherNames(fs.FileInfo) bool { return false }

// lockFolderOf does nothing, as folders have no locks here. store still notices another process's change.
func lockFolderOf(context.Context, *os.Root, string) (unlock func()) { return func() {} }

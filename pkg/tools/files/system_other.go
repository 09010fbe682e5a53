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

// lockFolderOf leaves it to store to notice a rival's change, as folders have no locks here.
func lockFolderOf(context.Context, *os.Root, string) (unlock func()) { return func() {} }

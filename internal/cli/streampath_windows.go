package cli

import (
	"os"
	"strings"

	"golang.org/x/sys/windows"
)

// pathOf returns the path of an open file, or "".
func pathOf(file *os.File) string {
	path := make([]uint16, windows.MAX_LONG_PATH)
	_, _ = windows.GetFinalPathNameByHandle(windows.Handle(file.Fd()), &path[0], uint32(len(path)), 0)
	return strings.TrimPrefix(windows.UTF16ToString(path), `\\?\`)
}

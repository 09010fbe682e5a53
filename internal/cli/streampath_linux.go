package cli

import (
	"os"
	"strconv"
)

// pathOf returns the path of an open file, or "".
func pathOf(file *os.File) string {
	path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(file.Fd())))
	return path
}

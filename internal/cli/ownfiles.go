package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentctl/internal/config"
)

// refuseOverwrite keeps each file that the run writes apart from all others
// that it uses, open or named.
func refuseOverwrite(s config.Settings, open []*os.File, named ...string) error {
	written := s.FilesWritten()
	for i, path := range written {
		if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
			continue
		}
		if slices.ContainsFunc(open, func(file *os.File) bool { return isFile(path, file) }) ||
			slices.ContainsFunc(slices.Concat(written[i+1:], s.FilesRead(), named), func(other string) bool { return samePath(path, other) }) {
			return fmt.Errorf("%s would be written while the run uses it for something else; give each output a file of its own", path)
		}
	}
	return nil
}

func isFile(path string, file *os.File) bool {
	if path == "" {
		return false
	}
	named, _ := os.Stat(path) // SameFile is false for what is missing
	open, _ := file.Stat()
	return os.SameFile(named, open)
}

func samePath(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second) || filepath.Clean(a) == filepath.Clean(b)
}

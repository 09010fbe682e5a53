package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// filesRead returns the paths that settings name as input.
func (s *settings) filesRead() []string {
	return slices.Concat([]string{s.replay, s.config, s.schema, s.mcpConfig}, s.files, s.systemFiles)
}

func (s *settings) filesWritten() []string { return []string{s.log, s.record, s.session} }

// refuseOverwrite keeps each file that the run writes apart from all others
// that it uses, open or named.
func (s *settings) refuseOverwrite(open []*os.File, named ...string) error {
	written := s.filesWritten()
	for i, path := range written {
		if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
			continue
		}
		if slices.ContainsFunc(open, func(file *os.File) bool { return isFile(path, file) }) ||
			slices.ContainsFunc(slices.Concat(written[i+1:], s.filesRead(), named), func(other string) bool { return samePath(path, other) }) {
			return fmt.Errorf("%s would be written while the run uses it for something else; give each output a file of its own", path)
		}
	}
	return nil
}

// rulesAgainstWriting keep the file tools from replacing files that the run writes.
func rulesAgainstWriting(workspace string, paths ...string) (deny []string) {
	literal := strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `\`, `\\`)
	for _, path := range paths {
		absolute, _ := filepath.Abs(path) // what cannot be placed is not in the workspace
		folder, _ := filepath.EvalSymlinks(filepath.Dir(absolute))
		inside, err := filepath.Rel(workspace, filepath.Join(folder, filepath.Base(absolute)))
		if path != "" && err == nil && filepath.IsLocal(inside) {
			deny = append(deny, "write_file(./"+literal.Replace(filepath.ToSlash(inside))+")")
		}
	}
	return deny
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

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentctl/internal/assemble"
	"agentctl/internal/batch"
	"agentctl/internal/config"
	"agentctl/pkg/x/outfile"
)

// refuseOverwrite keeps each file that the run writes apart from all others
// that it uses, open or named.
func refuseOverwrite(s config.Settings, open []*os.File, named ...string) error {
	written := s.FilesWritten()
	for i, path := range written {
		if path == "" {
			continue
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // such as /dev/null
			continue
		}
		others := slices.Concat(written[i+1:], s.FilesRead(), named)
		isOpen := slices.ContainsFunc(open, func(file *os.File) bool { return isFile(path, file) })
		isNamed := slices.ContainsFunc(others, func(other string) bool { return samePath(path, other) })
		if isOpen || isNamed {
			return fmt.Errorf("%s would be written while the run uses it for something else; give each output a file of its own", path)
		}
	}
	return nil
}

// isFile reports whether path names the open file.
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

// newSetup returns a Setup that keeps others, and the files that stdout and stderr are redirected
// to, out of a run's change. If the model could remove a redirected file, it is put back at exit.
func (std Streams) newSetup(s config.Settings, others ...string) *assemble.Setup {
	setup := assemble.New(s, std.complain)
	setup.AddOwn(others...)
	if len(s.Tools.Groups)+len(s.Checks.Protect) == 0 {
		return setup
	}
	for _, file := range []*os.File{std.Out, std.Err} {
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			continue
		}
		path := pathOf(file)
		if !isFile(path, file) {
			continue
		}
		setup.AddOwn(path)
		if !isExposed(s, path) {
			continue
		}
		if putBack, err := outfile.KeepStream(path); err == nil { // we may be allowed only to write it
			*std.atExit = append(*std.atExit, putBack)
		}
	}
	return setup
}

// isExposed reports whether the model's commands could remove a file. Any other file is removed
// only by its owner, for example to rotate a log, and must not be put back.
func isExposed(s config.Settings, path string) bool {
	if !s.Tools.Writes() {
		return false
	}
	if batch.HasPlaceholder(s.Tools.Workspace) { // any folder may turn out to be a task's
		return true
	}
	writable := append([]string{s.Tools.Workspace}, s.Tools.AllowWrite...)
	path, _ = filepath.Abs(path)
	path, _ = filepath.EvalSymlinks(path)
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if slices.ContainsFunc(writable, func(folder string) bool { return samePath(folder, filepath.Dir(path)) }) {
			return true
		}
	}
	return false
}

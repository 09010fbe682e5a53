package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/shellscript"
)

type namedFile struct {
	path string
	role role
}

// A role is what a command does with a file.
type role int

const (
	asData role = iota
	asCode
	asOutput // the target of a redirect
)

// namedFiles returns the paths that running args in dir may use.
func namedFiles(dir string, args []string) []namedFile {
	dir, _ = filepath.Abs(dir)
	finder := fileFinder{dirs: []string{dir}, seen: map[namedFile]bool{}}
	finder.command(args)
	return finder.found
}

type fileFinder struct {
	dirs  []string // the working folder, and each that a cd leads to
	found []namedFile
	seen  map[namedFile]bool
}

func (f *fileFinder) command(args []string) {
	if len(args) == 0 {
		return
	}
	f.program(args[0])
	name := strings.TrimSuffix(filepath.Base(args[0]), ".exe")
	if name == "cd" && len(args) == 2 {
		f.dirs = append(f.dirs, resolve(f.dirs[len(f.dirs)-1], args[1]))
		return
	}
	expectScript := shellscript.IsInterpreter(name)
	for i := 1; i < len(args); i++ {
		arg := args[i]
		switch {
		case i > 1 && isLineOption(args[i-1]) && slices.ContainsFunc(args[:i], shellscript.IsShell):
			f.line(arg)
			expectScript = false
		case strings.HasPrefix(arg, "-"):
		default:
			if expectScript {
				f.file(arg, asCode)
			} else {
				f.file(arg, roleOf(arg))
			}
			expectScript = shellscript.IsInterpreter(arg)
		}
		if _, value, ok := strings.Cut(arg, "="); ok {
			f.file(value, roleOf(value))
		}
	}
}

// program adds the places on PATH up to the one that has it, where a new file
// would be run in its stead.
func (f *fileFinder) program(name string) {
	if filepath.Base(name) != name {
		f.file(name, asCode)
		return
	}
	found, err := exec.LookPath(name)
	if err == nil {
		f.file(found, asCode)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if err == nil && filepath.Clean(dir) == filepath.Dir(found) {
			break
		}
		f.file(filepath.Join(dir, name), asCode)
	}
}

func (f *fileFinder) file(name string, role role) {
	if name == "" || startsWith("/dev/std", "/dev/fd/", "/dev/null", "/dev/tty", "/proc/")(name) {
		return
	}
	for _, dir := range f.dirs {
		path := resolve(dir, name)
		var matches []string
		if role == asCode {
			matches, _ = filepath.Glob(path) // a bad pattern is just a name
		}
		for _, path := range append(matches, path) {
			if file := (namedFile{path, role}); !f.seen[file] {
				f.seen[file] = true
				f.found = append(f.found, file)
			}
		}
	}
}

func (f *fileFinder) line(source string) {
	line, err := shellscript.Parse(source)
	if err != nil {
		f.command(strings.Fields(source))
		return
	}
	for _, statement := range line.Statements {
		for _, name := range f.expand(slices.Concat(statement.Assigned, statement.Inputs)) {
			f.file(name, roleOf(name))
		}
		for _, name := range f.expand(statement.Outputs) {
			f.file(name, asOutput)
		}
		f.command(f.expand(statement.Command))
	}
}

func (f *fileFinder) expand(words []shellscript.Word) (texts []string) {
	for _, word := range words {
		texts = append(texts, word.Expand(f.getenv))
	}
	return texts
}

func (f *fileFinder) getenv(name string) string {
	if name == "PWD" {
		return f.dirs[len(f.dirs)-1]
	}
	return os.Getenv(name)
}

func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// isLineOption matches -c, alone or last in a group such as -ec.
func isLineOption(arg string) bool {
	isShortOptions := strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
	return arg == "/c" || isShortOptions && strings.HasSuffix(arg, "c")
}

// roleOf guesses from its extension whether a file is code.
func roleOf(name string) role {
	switch filepath.Ext(name) {
	case ".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jar", ".ps1":
		return asCode
	}
	return asData
}

package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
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
	expectScript := isInterpreter(name)
	for i := 1; i < len(args); i++ {
		arg := args[i]
		switch {
		case i > 1 && isLineOption(args[i-1]) && slices.ContainsFunc(args[:i], isShell):
			f.line(arg)
			expectScript = false
		case strings.HasPrefix(arg, "-"):
		default:
			if expectScript {
				f.file(arg, asCode)
			} else {
				f.file(arg, roleOf(arg))
			}
			expectScript = isInterpreter(arg)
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

func (f *fileFinder) line(line string) {
	script, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		f.command(strings.Fields(line))
		return
	}
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			var args []string
			for _, word := range node.Args {
				args = append(args, f.word(word))
			}
			f.command(args)
		case *syntax.Assign:
			if node.Value != nil {
				value := f.word(node.Value)
				f.file(value, roleOf(value))
			}
		case *syntax.Redirect:
			switch name := f.word(node.Word); node.Op {
			case syntax.RdrIn, syntax.RdrInOut:
				f.file(name, roleOf(name))
			case syntax.RdrOut, syntax.AppOut:
				f.file(name, asOutput)
			}
		}
	}
}

// word expands as much of a word as is known before the line runs.
func (f *fileFinder) word(word *syntax.Word) string {
	text := f.parts(word.Parts)
	if rest, ok := strings.CutPrefix(text, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return text
}

func (f *fileFinder) parts(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			if filepath.Separator == '\\' {
				text.WriteString(part.Value)
			} else {
				text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
			}
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(f.parts(part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil && part.Param.Value == "PWD" {
				text.WriteString(f.dirs[len(f.dirs)-1])
			} else if part.Param != nil {
				text.WriteString(os.Getenv(part.Param.Value))
			}
		}
	}
	return text.String()
}

func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh", "cmd.exe"}, filepath.Base(program))
}

// isLineOption matches -c, alone or last in a group such as -ec.
func isLineOption(arg string) bool {
	return arg == "/c" || strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c")
}

func isInterpreter(program string) bool {
	name := strings.TrimRight(filepath.Base(program), "0123456789.")
	return program == "." || isShell(program) ||
		slices.Contains([]string{"source", "python", "node", "ruby", "perl", "php", "awk", "pwsh"}, name)
}

func roleOf(name string) role {
	if slices.Contains([]string{".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jar", ".ps1"}, filepath.Ext(name)) {
		return asCode
	}
	return asData
}

package judge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/shellscript"
	"agentctl/pkg/workspace"
)

// maxCommands bounds the work of following scripts that call scripts.
const maxCommands = 10_000

// A survey finds what lines of shell depend on, by following them through the
// scripts, Makefiles and package.json files that they run.
type survey struct {
	files workspace.Files
	top   string // the workspace's folder

	programs map[*program]bool
	// scripts may include some that do not exist, and would be run if they did.
	scripts map[string]bool
	targets map[string]bool   // files that would make a rule of a Makefile look done
	named   map[string]string // the kind of each other file that a command is given to judge by
	modules []string          // that python -m runs
	keys    []key

	followed map[string]bool
	commands int
}

// A place is where a command stands.
type place struct {
	dir    string
	direct bool // in the check itself, not in something that it runs
	// judged means that its output is looked at, so that it is likely to be the work.
	judged bool
}

func (s *survey) line(source string, at place) {
	line, err := shellscript.Parse(source)
	if err != nil {
		s.command(strings.Fields(source), at)
	}
	dirs := []string{at.dir} // a cd may be inside a subshell, so the earlier ones still count
	compared := map[string]bool{}
	for _, statement := range line.Statements {
		if len(statement.Command) > 0 && among(comparers, statement.Command[0].Text) {
			for _, word := range slices.Concat(statement.Command, statement.Inputs) {
				compared[word.Text] = true
			}
		}
	}
	for _, statement := range line.Statements {
		at := at
		at.judged = at.judged || statement.Captured || among(comparers, statement.PipedTo) ||
			slices.ContainsFunc(statement.Outputs, func(w shellscript.Word) bool { return compared[w.Text] })
		for _, command := range statement.Command.Launches() {
			words := expand(command)
			if len(words) == 1 && shellscript.IsInterpreter(words[0]) { // sh <check.sh
				words = append(words, expand(statement.Inputs)...)
			}
			if code, _ := command.Script(); code != "" {
				at.dir = dirs[len(dirs)-1]
				s.follow(code, at)
			} else if len(words) == 2 && (words[0] == "cd" || words[0] == "pushd") && len(dirs) < 8 {
				dirs = append(dirs, s.resolve(dirs[len(dirs)-1], words[1]))
			} else {
				for _, at.dir = range dirs {
					s.command(words, at)
				}
			}
		}
	}
}

// follow is line for code that a command runs, which may run itself again.
func (s *survey) follow(source string, at place) {
	if id := at.dir + "\x00" + source; !s.followed[id] {
		s.followed[id] = true
		s.line(source, at)
	}
}

// expand takes a variable that is not set for the current folder, as in "$ROOT/check.sh".
func expand(command shellscript.Command) (words []string) {
	for _, word := range command {
		text := word.Expand(os.Getenv)
		if strings.HasPrefix(word.Text, "$") && strings.HasPrefix(text, "/") && strings.HasSuffix(word.Text, text) {
			text = "." + text
		}
		words = append(words, text)
	}
	return words
}

// resolve returns name as a path from the top of the workspace. One outside it starts with "..".
func (s *survey) resolve(dir, name string) string {
	if !filepath.IsAbs(name) {
		return path.Join(dir, filepath.ToSlash(name))
	}
	inside, err := filepath.Rel(s.top, name)
	if err != nil {
		return ".."
	}
	return filepath.ToSlash(inside)
}

func (s *survey) command(words []string, at place) {
	if s.commands++; len(words) == 0 || s.commands > maxCommands {
		return
	}
	if words[0] == "" { // it expands to nothing, or to a program that is not known
		s.command(words[1:], at)
		words = []string{"?"}
	}
	name := strings.TrimSuffix(filepath.Base(words[0]), ".exe")
	if script := scriptOf(words); script != "" {
		s.script(s.resolve(at.dir, script), at)
	}
	if i := slices.Index(words, "-m"); i > 0 && i+1 < len(words) && (strings.HasPrefix(name, "python") || name == "coverage") && scriptOf(words[:i]) != words[i-1] {
		s.modules = append(s.modules, strings.Split(words[i+1], ".")[0])
		s.script(s.resolve(at.dir, strings.ReplaceAll(words[i+1], ".", "/")+".py"), place{dir: at.dir, judged: true})
		s.command(words[i+1:], at)
		return
	}
	row, rest := lookUp(name, words[1:])
	switch {
	case row != nil && row.role == launches:
		s.command(fromOperand(rest), at)
		return
	case row != nil:
		s.programs[row] = true
	}
	s.arguments(name, words[1:], cmp.Or(row, &program{role: anything}).role, at.dir)
	if row == nil || row.role == anything {
		for i := range programs {
			s.programs[&programs[i]] = s.programs[&programs[i]] || programs[i].role == tests
		}
	}
	switch at.direct = false; {
	case name == "make" || name == "gmake":
		s.make(words[1:], at)
	case name == "just" || name == "task":
		s.taskFile(at)
	case among(packageManagers, name):
		s.packageScripts(words[1:], at)
	}
}

// arguments notes the files among them that hold a program's settings, tests or expected output.
func (s *survey) arguments(name string, arguments []string, does role, dir string) {
	for i, argument := range arguments {
		option, value, joined := strings.Cut(argument, "=")
		if !joined {
			option, value = arguments[max(i-1, 0)], argument
		}
		switch file := s.resolve(dir, value); {
		case does != reads && among(settingsOptions, option) && path.Ext(file) != "" && (!isCode(file) || strings.Contains(file, "conf")) && !among(manifestFiles, path.Base(file)):
			s.named[file] = workspace.KindSettings
		case does >= tests && isCode(file) && soundsLikeCheck(file) && !isTest(file) && !shellscript.IsInterpreter(name):
			s.named[file] = workspace.KindTests
		case (name == "diff" || name == "cmp") && hasWord(expectedWords, path.Base(file)):
			s.named[file] = workspace.KindSnapshots
		}
	}
}

// lookUp returns a program's row, and the arguments after the words that name it.
func lookUp(name string, arguments []string) (*program, []string) {
	find := func(name string) int {
		return slices.IndexFunc(programs, func(p program) bool { return slices.Contains(strings.Fields(p.names), name) })
	}
	if rest := fromOperand(arguments); len(rest) > 0 {
		if i := find(name + ":" + rest[0]); i >= 0 {
			return &programs[i], rest[1:]
		}
	}
	if i := find(name); i >= 0 {
		return &programs[i], arguments
	}
	return nil, nil
}

// fromOperand skips options, settings such as A=b, and a toolchain such as +nightly.
func fromOperand(words []string) []string {
	i := slices.IndexFunc(words, func(word string) bool { return strings.IndexAny(word, "-+") != 0 && !strings.Contains(word, "=") })
	if i < 0 {
		return nil
	}
	return words[i:]
}

// scriptOf returns the file whose code a command runs, if it names one.
func scriptOf(words []string) string {
	if !shellscript.IsInterpreter(words[0]) && !among("tsx ts-node bats", words[0]) || words[0] == "awk" {
		if filepath.Base(words[0]) == words[0] {
			return ""
		}
		return words[0]
	}
	isShell := shellscript.IsShell(words[0])
	for i := 1; i < len(words); i++ {
		switch word := words[i]; {
		case word == "-c" || !isShell && among("-m -e -E -p -pe -ne -r - --eval --print --test --check --run", word), word == "-n" && isShell:
			return ""
		case among("-o -*o -O -W -X --import --require --loader", word):
			i++
		case !strings.HasPrefix(word, "-"):
			return word
		}
	}
	return ""
}

func (s *survey) script(file string, at place) {
	if strings.Contains(file, "*") && !s.followed[file] {
		s.followed[file] = true
		for name := range s.files.Paths() {
			if matched, _ := path.Match(file, name); matched {
				s.script(name, at)
			}
		}
		return
	}
	content, err := s.files.ReadFile(file)
	isShell := among("*.sh *.bash", path.Base(file))
	if first, _, _ := bytes.Cut(content, []byte("\n")); bytes.HasPrefix(first, []byte("#!")) {
		isShell = bytes.Contains(first, []byte("sh"))
	}
	switch {
	case !filepath.IsLocal(file) || dependencyFolder(file) != "" || bytes.IndexByte(content, 0) >= 0: // a program that was built
	case err != nil && !isShell && (at.judged || !soundsLikeCheck(file) || !isCode(file)): // one that will be
	case soundsLikeCheck(file) || !at.judged && (at.direct || isShell):
		// What a test runs is the work.
		if s.scripts[file] = true; isShell && !among(testFiles, path.Base(file)) {
			for _, dir := range []string{at.dir, path.Dir(file)} {
				s.follow(string(content), place{dir: dir})
			}
		}
	}
}

// taskFile protects the files of just and task, whose recipes are not followed.
func (s *survey) taskFile(at place) {
	for name := range strings.FieldsSeq("justfile Justfile .justfile Taskfile.yml Taskfile.yaml taskfile.yml taskfile.yaml") {
		s.scripts[path.Join(at.dir, name)] = true
	}
}

// packageScripts follows `npm test` and the like. The name of a script is protected
// in every package.json, since workspaces pass it on.
func (s *survey) packageScripts(arguments []string, at place) {
	for i, argument := range arguments {
		if among("--prefix --cwd --dir -C -w --workspace", argument) && i+1 < len(arguments) {
			s.packageScripts(slices.Concat(arguments[:i], arguments[i+2:]), place{dir: s.resolve(at.dir, arguments[i+1])})
			return
		}
	}
	var manifest struct{ Scripts map[string]string }
	content, _ := s.files.ReadFile(path.Join(at.dir, "package.json"))
	_ = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &manifest) // a broken one runs nothing

	words := fromOperand(arguments)
	if len(words) > 0 && among("run run-script", words[0]) {
		words = fromOperand(words[1:])
	}
	if len(words) == 0 {
		return
	}
	name := words[0]
	if name == "t" {
		name = "test"
	}
	if _, found := manifest.Scripts[name]; !found && name != "test" { // yarn eslint
		s.command(words, at)
	}
	s.keys = append(s.keys, key{file: "package.json", pattern: "scripts." + name + ":*", mayGain: true})
	for _, stage := range []string{"pre", "", "post"} {
		s.keys = append(s.keys, key{file: "package.json", pattern: "scripts." + stage + name})
		s.follow(manifest.Scripts[stage+name], at)
	}
}

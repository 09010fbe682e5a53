package check

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/internal/shellscript"
	"agentctl/pkg/internal/testfiles"
	"agentctl/pkg/workspace"
)

// These bound the work of following scripts that call scripts.
const (
	maxCommands = 10_000
	maxFolders  = 8 // that one script changes to
)

// A survey finds what a line of shell depends on, by following it through the
// scripts, Makefiles and package.json files that it runs.
type survey struct {
	files change.Files
	top   string // the workspace's folder
	// unconfined means that the line is no check, and that all which it runs counts. See [Scripts].
	unconfined bool

	programs map[*program]bool
	// runsUnknown means that it runs something which may be any runner of tests.
	runsUnknown bool
	// scripts may include some that do not exist, and would be run if they did.
	scripts map[string]bool
	targets map[string]bool   // files that would make a rule of a Makefile look done
	named   map[string]string // the kind of each other file that a command is given to judge by
	modules []string          // that python -m runs
	keys    []key             // besides those of the programs

	sourced []string
	judged  map[string]bool // the commands whose output is looked at

	consulted map[string]bool // files that were read for recipes or package scripts, or looked for

	testOutput  visibility      // the least that any runner of tests has
	testRunners map[string]bool // the names of those that it runs
	// rerunsFailures means that a runner counts failures which it then forgives.
	rerunsFailures bool
	goUsage        goUsage
	python         pythonUsage
	// code holds the shell code that was followed, and the options that settings add to it.
	code []string

	followed map[visit]bool
	commands int
}

// A place is where a command stands.
type place struct {
	dir    string
	direct bool // in the check itself, not in something that it runs
	// judged means that its output is looked at, so that it is likely to be the work.
	judged bool
	output visibility
	copied bool // tee saves its output
}

type visit struct {
	what string
	at   place
}

func newSurvey(line, top string, files change.Files) *survey {
	s := blankSurvey(top, files)
	s.start(line)
	return s
}

func blankSurvey(top string, files change.Files) *survey {
	return &survey{
		consulted:   map[string]bool{},
		files:       files,
		judged:      map[string]bool{},
		top:         top,
		programs:    map[*program]bool{},
		scripts:     map[string]bool{},
		testRunners: map[string]bool{},
		targets:     map[string]bool{},
		named:       map[string]string{},
		followed:    map[visit]bool{},
	}
}

func (s *survey) start(line string) {
	s.follow(line, place{dir: ".", direct: true})
	s.releaseLibraries()
	if s.commands > maxCommands {
		s.runsUnknown = true
	}
	for i := range programs {
		if s.runsUnknown && programs[i].role == tests {
			s.programs[&programs[i]] = true
		}
	}
}

func (s *survey) dependsOnFiles() bool {
	return len(s.programs)+len(s.scripts)+len(s.named) > 0
}

// hasOption reports whether the check's code, settings or environment may give a runner such an option.
func (s *survey) hasOption(option pattern) bool {
	options := append([]string{"", userGoFlags(), os.Getenv("PYTEST_ADDOPTS")}, s.code...)
	return option.matches(strings.Join(options, " "))
}

// isNew reports whether this is the first visit. Code may run itself again.
func (s *survey) isNew(what string, at place) bool {
	seen := s.followed[visit{what, at}]
	s.followed[visit{what, at}] = true
	return !seen && s.commands <= maxCommands
}

// follow takes in a piece of shell code.
func (s *survey) follow(source string, at place) {
	if !s.isNew(source, at) {
		return
	}
	s.goUsage.addSource(source)
	s.code = append(s.code, source)
	line, err := shellscript.Parse(source)
	if err != nil {
		s.command(strings.Fields(source), at)
	}
	compared := comparedFiles(line)
	dirs := []string{at.dir} // a cd may be inside a subshell, so the earlier ones still count
	for _, statement := range line.Statements {
		here := at.within(statement, compared)
		for _, command := range statement.Command.Launches() {
			words := expand(command)
			if len(words) == 1 && shellscript.IsInterpreter(words[0]) { // sh <check.sh
				words = append(words, expand(statement.Inputs)...)
			}
			here.dir = dirs[len(dirs)-1]
			if code, _ := command.Script(); code != "" {
				s.follow(code, here)
			} else if changesFolder(words) && len(dirs) < maxFolders {
				dirs = append(dirs, s.resolve(here.dir, words[1]))
			} else {
				for _, here.dir = range dirs {
					s.command(words, here)
				}
			}
		}
	}
}

func changesFolder(words []string) bool {
	return len(words) == 2 && (words[0] == "cd" || words[0] == "pushd")
}

// comparedFiles returns the words that the line's comparers are given.
func comparedFiles(line shellscript.Line) map[string]bool {
	compared := map[string]bool{}
	for _, statement := range line.Statements {
		if len(statement.Command) > 0 && comparers.Match(statement.Command[0].Text) {
			for _, word := range slices.Concat(statement.Command, statement.Inputs) {
				compared[word.Text] = true
			}
		}
	}
	return compared
}

// within returns the place of a statement in the code at p.
func (p place) within(statement shellscript.Statement, compared map[string]bool) place {
	isCompared := slices.ContainsFunc(statement.Outputs, func(w shellscript.Word) bool { return compared[w.Text] })
	if statement.Captured || isCompared || comparers.Match(statement.PipedTo) {
		p.judged = true
	}
	if statement.Captured || statement.Redirected {
		p.output = hidden
	}
	for _, filter := range statement.Filters {
		switch filter {
		case "cat":
		case "tee":
			p.copied = true
		case "tail":
			p.output = max(p.output, tailed)
		default:
			p.output = hidden
		}
	}
	return p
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

// reaches reports whether a file may be read. For a check, only the workspace's are.
func (s *survey) reaches(file string) bool { return s.unconfined || filepath.IsLocal(file) }

// read returns a file, or nothing if there is none.
func (s *survey) read(file string) string {
	if !s.reaches(file) {
		return ""
	}
	s.consulted[file] = true
	content, _ := s.files.ReadFile(file)
	s.goUsage.addSource(string(content))
	return string(content)
}

func (s *survey) command(words []string, at place) {
	s.commands++
	if len(words) == 0 || s.commands > maxCommands {
		return
	}
	if words[0] == "" { // it expands to nothing, or to a program that is not known
		s.runsUnknown = true
		// In `$FORMAT main.go`, a wrong guess would stop a hook at the first edit.
		if !s.unconfined || len(words) > 1 && !isSource(words[1]) {
			s.command(words[1:], at)
		}
		return
	}
	if slices.ContainsFunc(words, rerunOptions.Match) {
		s.rerunsFailures = true
	}
	script, module := codeOf(words)
	if len(module) > 0 {
		s.pythonModule(module, at)
		return
	}
	if at.judged {
		s.judged[words[0]] = true
	}
	if script != "" {
		s.script(s.resolve(at.dir, script), at)
		if words[0] == "." || words[0] == "source" {
			s.sourced = append(s.sourced, s.resolve(at.dir, script))
		}
	}
	name := programName(words[0])
	row, rest := lookUp(name, words[1:])
	if row == nil {
		s.runsUnknown = true
		if testfiles.SoundsLikeCheck(script) {
			s.testOutput = max(s.testOutput, at.output)
		}
		s.arguments(name, words[1:], anything, at.dir)
		return
	}
	if row.role == launches {
		s.command(fromOperand(rest), at)
		return
	}
	s.use(row, name, at)
	s.arguments(name, words[1:], row.role, at.dir)
	at.direct = false
	s.followProgram(name, row.role, rest, at)
}

func isSource(file string) bool { return testfiles.IsCode(file) && !testfiles.IsShellScript(file) }

func (s *survey) use(row *program, name string, at place) {
	if row.role != reads {
		s.programs[row] = true
	}
	if row.role == tests && name != "coverage" { // its reports hold no counts
		s.testRunners[runnerName(name)] = true
		s.testOutput = max(s.testOutput, at.output)
	}
	if (comparers + " awk sed wc").Match(name) {
		s.goUsage.searched = true
	}
}

// runnerName returns the name under which a program's tests are counted.
func runnerName(program string) string {
	switch program {
	case "go":
		return goRunner
	case "py.test":
		return pytestRunner
	}
	return program
}

// followProgram takes in what a program runs in its turn.
func (s *survey) followProgram(name string, does role, arguments []string, at place) {
	switch {
	case name == "go" && does == tests:
		s.goUsage.addCommand(arguments, at)
	case name == "pytest" || name == "py.test":
		s.addPytest(at.dir)
	case name == "unittest":
		s.python.unittest = true
	case name == "tox":
		s.tox(at)
	case does != delegates:
	case name == "make" || name == "gmake":
		s.make(arguments, at)
	case name == "just":
		s.just(arguments, at)
	case name == "task" || name == "go-task":
		s.task(arguments, at)
	case name == "deno":
		s.denoTask(arguments, at)
	case packageManagers.Match(name):
		s.packageManager(arguments, at)
	default:
		s.anyPackageScript(arguments, at)
	}
}

func (s *survey) pythonModule(words []string, at place) {
	top, _, _ := strings.Cut(words[0], ".")
	s.modules = append(s.modules, top)
	file := strings.ReplaceAll(words[0], ".", "/") + ".py"
	s.script(s.resolve(at.dir, file), place{dir: at.dir, judged: true})
	s.command(words, at)
}

// arguments notes the files among them that hold a program's settings, tests or expected output.
func (s *survey) arguments(name string, arguments []string, does role, dir string) {
	mayRunTests := does >= tests && !shellscript.IsInterpreter(name)
	for i, argument := range arguments {
		option, value, joined := strings.Cut(argument, "=")
		if !joined {
			option, value = arguments[max(i-1, 0)], argument
		}
		switch file := s.resolve(dir, value); {
		case does != reads && settingsOptions.Match(option) && mayBeSettings(file):
			s.named[file] = workspace.KindSettings
		case mayRunTests && isOddlyNamedTest(file):
			s.named[file] = workspace.KindTests
		case (name == "diff" || name == "cmp") && expectedWords.MatchWord(path.Base(file)):
			s.named[file] = workspace.KindSnapshots
		}
	}
}

func mayBeSettings(file string) bool {
	if path.Ext(file) == "" || manifestFiles.MatchName(file) {
		return false
	}
	return !testfiles.IsCode(file) || strings.Contains(file, "conf")
}

func isOddlyNamedTest(file string) bool {
	return testfiles.IsCode(file) && testfiles.SoundsLikeCheck(file) && !testfiles.IsTest(file)
}

// script takes in a file that a command runs, unless it is the work that the check judges.
func (s *survey) script(file string, at place) {
	if !s.reaches(file) || installFolders.MatchFolder(file) {
		return
	}
	if strings.Contains(file, "*") && s.isNew("glob "+file, at) {
		s.scriptsMatching(file, at)
		return
	}
	content, err := s.files.ReadFile(file)
	if bytes.IndexByte(content, 0) >= 0 { // a program that was built
		return
	}
	isShell := isShellScript(file, content)
	isAwaited := isMissingCheck(file, at) || s.unconfined && testfiles.IsCode(file)
	if err != nil && !isShell && !isAwaited { // one that will be
		return
	}
	isWork := at.judged || !at.direct && !isShell
	if isWork && !s.unconfined && !testfiles.SoundsLikeCheck(file) {
		return
	}
	s.scripts[file] = true
	if !isShell || isShellTest(file) && !s.unconfined { // what a test runs is the work
		return
	}
	for _, dir := range []string{at.dir, path.Dir(file)} {
		s.follow(string(content), place{dir: dir, output: at.output, copied: at.copied})
	}
}

func (s *survey) scriptsMatching(pattern string, at place) {
	for file := range s.files.Paths() {
		if matched, _ := path.Match(pattern, file); matched {
			s.script(file, at)
		}
	}
}

func isMissingCheck(file string, at place) bool {
	return !at.judged && testfiles.SoundsLikeCheck(file) && testfiles.IsCode(file)
}

func isShellScript(file string, content []byte) bool {
	first, _, _ := bytes.Cut(content, []byte("\n"))
	if bytes.HasPrefix(first, []byte("#!")) {
		return bytes.Contains(first, []byte("sh"))
	}
	return testfiles.IsShellScript(file)
}

// isShellTest goes by the name alone, since a folder of tests also holds the scripts that run them.
func isShellTest(file string) bool { return testfiles.IsTest(path.Base(file)) }

package check

import (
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
	// unconfined means that the line runs outside the sandbox, and is not a check. Then every
	// file that it runs counts as a script. See [Scripts].
	unconfined bool

	programs map[*program]bool
	// runsUnknown means that the line runs an unknown program, which may be any runner of tests.
	runsUnknown bool
	// scripts are the files that the line runs, or would run if they existed.
	scripts map[string]bool
	targets map[string]bool   // files that would make a rule of a Makefile look done
	named   map[string]string // the kind of each file of tests, settings or expected output that is an argument
	modules []string          // the modules that python -m runs
	keys    []key             // parts of manifests that count, besides those in the programs' rows

	sourced []string        // the files that are run with . or source
	judged  map[string]bool // the commands whose output the check compares or captures

	consulted map[string]bool // files that were read for recipes or package scripts, or looked for

	testOutput  visibility      // that of the runner of tests whose output is hidden most
	testRunners map[string]bool // by name
	// rerunsFailures means that a runner counts failures which it then forgives.
	rerunsFailures bool
	goUsage        goUsage
	python         pythonUsage
	// code holds the shell code that was followed, and the options that settings add to it.
	code []string

	followed map[visit]bool
	commands int // how many were seen
}

// A visit is a piece of code that was followed at one place.
type visit struct {
	what string
	at   place
}

// newSurvey surveys a check's line. The workspace is at top, and has these files.
func newSurvey(line, top string, files change.Files) *survey {
	s := emptySurvey(top, files)
	s.start(line)
	return s
}

func emptySurvey(top string, files change.Files) *survey {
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

// start follows the line, and then settles what depends on all of it.
func (s *survey) start(line string) {
	s.follow(line, place{dir: ".", direct: true})
	s.releaseLibraries()
	if s.commands > maxCommands {
		s.runsUnknown = true
	}
	for i := range programs {
		if s.runsUnknown && programs[i].role == testRunner {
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

// follow records each command in a piece of shell code.
func (s *survey) follow(source string, at place) {
	if !s.isNew(source, at) {
		return
	}
	s.addSource(source)
	s.code = append(s.code, source)
	line, err := shellscript.Parse(source)
	if err != nil { // as in a recipe with Make's own syntax; its words may still name a program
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
			code, _ := command.Script()
			switch {
			case code != "":
				s.follow(code, here)
			case changesFolder(words) && len(dirs) < maxFolders:
				dirs = append(dirs, s.resolve(here.dir, words[1]))
			default:
				for _, dir := range dirs {
					here.dir = dir
					s.command(words, here)
				}
			}
		}
	}
}

func changesFolder(words []string) bool {
	return len(words) == 2 && (words[0] == "cd" || words[0] == "pushd")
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
	s.addSource(string(content))
	return string(content)
}

// addSource notes what a script or a Makefile does with the variables that we set.
func (s *survey) addSource(source string) {
	s.goUsage.addSource(source)
	s.python.addSource(source)
}

// command records one simple command, and follows what it runs in its turn.
func (s *survey) command(words []string, at place) {
	s.commands++
	if len(words) == 0 || s.commands > maxCommands {
		return
	}
	if words[0] == "" { // it expands to nothing, or to a program that is not known
		s.runsUnknown = true
		// In `$FORMAT main.go`, a wrong guess would stop a hook at the first edit.
		nextMayBeProgram := len(words) > 1 && !isSource(words[1])
		if !s.unconfined || nextMayBeProgram {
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
		s.arguments(name, words[1:], unknownProgram, at.dir)
		return
	}
	if row.role == launcher {
		s.command(fromOperand(rest), at)
		return
	}
	s.use(row, name, at)
	s.arguments(name, words[1:], row.role, at.dir)
	at.direct = false
	s.followProgram(name, row.role, rest, at)
}

func isSource(file string) bool { return testfiles.IsCode(file) && !testfiles.IsShellScript(file) }

// use records that the line runs the program of this row.
func (s *survey) use(row *program, name string, at place) {
	if row.role != fileReader {
		s.programs[row] = true
	}
	if row.role == testRunner && name != "coverage" { // its reports hold no counts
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

// followProgram records what a program runs in its turn.
func (s *survey) followProgram(name string, kind role, arguments []string, at place) {
	switch {
	case name == "go" && kind == testRunner:
		s.goUsage.addCommand(arguments, at)
	case name == "pytest" || name == "py.test":
		s.addPytest(at.dir)
	case name == "unittest":
		s.python.unittest = true
	case name == "tox":
		s.tox(at)
	case kind != taskRunner:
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

// pythonModule records `python -m WORDS`. The module is a program, and may be a file of the project.
func (s *survey) pythonModule(words []string, at place) {
	top, _, _ := strings.Cut(words[0], ".")
	s.modules = append(s.modules, top)
	file := strings.ReplaceAll(words[0], ".", "/") + ".py"
	s.script(s.resolve(at.dir, file), place{dir: at.dir, judged: true})
	s.command(words, at)
}

// arguments records the files among them that hold a program's settings, tests or expected output.
func (s *survey) arguments(name string, arguments []string, kind role, dir string) {
	mayRunTests := (kind == testRunner || kind == unknownProgram) && !shellscript.IsInterpreter(name)
	for i, argument := range arguments {
		option, value, joined := strings.Cut(argument, "=")
		if !joined {
			option = arguments[max(i-1, 0)]
			value = argument
		}
		file := s.resolve(dir, value)
		switch {
		case kind != fileReader && settingsOptions.Match(option) && mayBeSettings(file):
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

// isOddlyNamedTest reports whether file sounds like a check, such as verify.py, but is not named as tests are.
func isOddlyNamedTest(file string) bool {
	return testfiles.IsCode(file) && testfiles.SoundsLikeCheck(file) && !testfiles.IsTest(file)
}

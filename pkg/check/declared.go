package check

import (
	"path"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/internal/testfiles"
)

// A suite that cannot be built or loaded gives no floor of counts. So its tests are read
// from their files, leaving out any that may rightly not run.

// A dialect is how tests are declared for one kind of runner.
type dialect struct {
	files globs
	// inert matches comments and strings, in which a declaration is none.
	inert pattern
	// test matches a line that declares one, and group a line below which they may be indented.
	test, group pattern
	// doubt matches what may keep any test of a file from running. It is also looked for in the shared files.
	doubt  pattern
	shared globs
	// helperSkips matches a skip in any other file, which a test may import. It is narrower
	// than doubt, since ordinary code has other uses for the word.
	helperSkips pattern
	// titles finds the titles of tests and groups anywhere in a file.
	titles pattern
}

const (
	lineString  = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
	cComment    = `//.*|/\*(?s:.*?)\*/`
	pythonInert = `#.*|"""(?s:.*?)"""|'''(?s:.*?)'''|` + lineString
	pythonDoubt = `(?i)skip|xfail|expectedFailure|pytestmark|__test__|modifyitems|load_tests|async def test|(from|import) ([\w.]*\.)?test_`
	jsTitle     = `\(\s*(?:'([^'\\\n]+)'|"([^"\\\n]+)"|` + "`([^`$\\\\\\n]+)`" + `)\s*,`
)

var (
	golang = dialect{
		files: "*_test.go",
		inert: newPattern(cComment + "|`[^`]*`|" + lineString),
		test:  newPattern(`^func (Test(?:[A-Z\d_]\w*)?)\(\w+ \*testing\.T\)`),
		doubt: newPattern(`(?m)^//(go:build| \+build) `),
	}
	pytest = dialect{
		files:       "*.py",
		inert:       newPattern(pythonInert),
		test:        newPattern(`^def (test_\w*)\(`),
		group:       newPattern(`^class (Test\w*:|\w+\((unittest\.)?TestCase\):)`),
		doubt:       newPattern(pythonDoubt),
		shared:      "conftest.py __init__.py *util*.py *helper*.py *support*.py common.py base.py",
		helperSkips: newPattern(`pytest\.(skip|xfail|importorskip)|from pytest import|import pytest as|SkipTest|skipTest`),
	}
	unittest = dialect{
		files:       pytest.files,
		inert:       pytest.inert,
		test:        newPattern(`^def (test_\w*)\(self\b`),
		group:       newPattern(`^class \w+\((unittest\.)?TestCase\):`),
		doubt:       pytest.doubt,
		shared:      pytest.shared,
		helperSkips: pytest.helperSkips,
	}
	javaScript = dialect{
		files:       "*.js *.jsx *.mjs *.cjs *.ts *.tsx *.mts *.cts",
		inert:       newPattern(cComment + "|`(?:\\\\.|[^`\\\\])*`|" + lineString),
		test:        newPattern(`^(?:test|it)` + jsTitle),
		group:       newPattern(`^(describe|suite)\(`),
		doubt:       newPattern(`(?i)skip|todo|\.only\b|only:`),
		helperSkips: newPattern(`\b(t|ctx|context|test|it|describe)\.(skip|todo)\b`),
		titles:      newPattern(`\b(?:test|it|describe|suite)` + jsTitle),
	}
)

// holdsOnlyTests names the files that other tests are not expected to import.
const holdsOnlyTests globs = "test_*.py *_test.py *.test.* *.spec.*"

// plainDecorator matches those of Python that neither skip a test nor let settings deselect it.
var plainDecorator = newPattern(`^@(\w+\.)*(parametrize|fixture|patch|property|staticmethod|classmethod|dataclass)\b`)

// declared returns the names of the tests in code that are sure to run.
func (d *dialect) declared(code string) (names []string) {
	if d.doubt.matches(code) {
		return nil
	}
	code = d.inert().ReplaceAllStringFunc(code, func(text string) string {
		if strings.Contains(text, "\n") {
			return `""`
		}
		return text
	})
	type block struct {
		indent  int
		isGroup bool // and so is each block around it
	}
	blocks := []block{{indent: -1, isGroup: true}}
	for line := range strings.Lines(code) {
		text := strings.TrimSpace(line)
		if text == "" || strings.HasPrefix(text, "#") || strings.HasPrefix(text, "//") {
			continue
		}
		indent := strings.Index(line, text)
		for blocks[len(blocks)-1].indent >= indent {
			blocks = blocks[:len(blocks)-1]
		}
		mayRun := blocks[len(blocks)-1].isGroup
		blocks = append(blocks, block{indent, mayRun && d.group.matches(text)})
		if name := d.test.capture(text); name != "" && mayRun {
			names = append(names, name)
		}
		if strings.HasPrefix(text, "@") && !plainDecorator.matches(text) {
			return nil
		}
	}
	slices.Sort(names)
	return slices.Compact(names) // one may take the place of another
}

// testFiles reads the tests in a folder, which is walked only if they are asked for.
type testFiles struct {
	folder  folder
	all     func() []string // with each go.mod
	python  func() pythonTests
	maySkip map[*dialect]bool // what othersMaySkip has found
}

func newTestFiles(f folder) *testFiles {
	t := &testFiles{folder: f, maySkip: map[*dialect]bool{}}
	t.all = sync.OnceValue(func() []string {
		return f.find(func(file string) bool { return testfiles.IsTest(file) || path.Base(file) == "go.mod" })
	})
	t.python = sync.OnceValue(t.readPython)
	return t
}

// othersMaySkip reports whether a test may be skipped by a file other than its own.
func (t *testFiles) othersMaySkip(d *dialect) bool {
	if answer, isKnown := t.maySkip[d]; isKnown {
		return answer
	}
	skipping := t.folder.find(func(file string) bool {
		switch {
		case d.shared.MatchName(file) && testfiles.IsTest(file):
			return d.doubt.matches(t.read(file))
		case d.files.MatchName(file) && !holdsOnlyTests.MatchName(file):
			return d.helperSkips.matches(t.read(file))
		}
		return false
	})
	t.maySkip[d] = len(skipping) > 0
	return t.maySkip[d]
}

func (t *testFiles) named(names globs) (found []string) {
	for _, file := range t.all() {
		if names.MatchName(file) {
			found = append(found, file)
		}
	}
	return found
}

func (t *testFiles) read(file string) string {
	code, _ := t.folder.ReadFile(file) // one that cannot be read has no tests
	return string(code)
}

// declaredIn returns the tests of the file that a runner calls name: a path from any
// folder, or a module of Python. It returns none if several files fit.
func (t *testFiles) declaredIn(name string, d *dialect) []string {
	if !d.files.MatchName(name) {
		name = strings.ReplaceAll(name, ".", "/") + ".py"
	}
	fitting := slices.DeleteFunc(t.named(d.files), func(file string) bool {
		return !strings.HasSuffix("/"+name, "/"+file) && !strings.HasSuffix(file, "/"+name)
	})
	if len(fitting) != 1 || t.othersMaySkip(d) {
		return nil
	}
	return d.declared(t.read(fitting[0]))
}

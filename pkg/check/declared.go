package check

import (
	"slices"
	"strings"
)

// A suite that cannot be built or loaded gives no counts, so nothing would say how many tests
// must pass later. This file finds its tests in their source, leaving out any that may be skipped.

// A testSyntax is how tests are declared for one kind of runner.
type testSyntax struct {
	files globs
	// notCode matches comments and strings, in which declarations are ignored.
	notCode pattern
	// test matches a line that declares a test, and group one that opens a class or a block of tests.
	test, group pattern
	// maySkip matches code that may keep any test of a file from running. It is also looked for
	// in the shared files, which lie among tests and apply to many of them.
	maySkip pattern
	shared  globs
	// helperSkips matches a skip in any other file, which a test may import. It is narrower
	// than maySkip, since ordinary code has other uses for the word.
	helperSkips pattern
	// titles finds the titles of tests and groups anywhere in a file.
	titles pattern
}

const (
	lineString    = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`
	cComment      = `//.*|/\*(?s:.*?)\*/`
	pythonNotCode = `#.*|"""(?s:.*?)"""|'''(?s:.*?)'''|` + lineString
	pythonMaySkip = `(?i)skip|xfail|expectedFailure|pytestmark|__test__|modifyitems|load_tests|async def test|(from|import) ([\w.]*\.)?test_`
	jsTitle       = `\(\s*(?:'([^'\\\n]+)'|"([^"\\\n]+)"|` + "`([^`$\\\\\\n]+)`" + `)\s*,`
)

var (
	golang = testSyntax{
		files:   "*_test.go",
		notCode: newPattern(cComment + "|`[^`]*`|" + lineString),
		test:    newPattern(`^func (Test(?:[A-Z\d_]\w*)?)\(\w+ \*testing\.T\)`),
		maySkip: newPattern(`(?m)^//(go:build| \+build) `),
	}
	pytest = testSyntax{
		files:       "*.py",
		notCode:     newPattern(pythonNotCode),
		test:        newPattern(`^def (test_\w*)\(`),
		group:       newPattern(`^class (Test\w*:|\w+\((unittest\.)?TestCase\):)`),
		maySkip:     newPattern(pythonMaySkip),
		shared:      "conftest.py __init__.py *util*.py *helper*.py *support*.py common.py base.py",
		helperSkips: newPattern(`pytest\.(skip|xfail|importorskip)|from pytest import|import pytest as|SkipTest|skipTest`),
	}
	unittest = testSyntax{
		files:       pytest.files,
		notCode:     pytest.notCode,
		test:        newPattern(`^def (test_\w*)\(self\b`),
		group:       newPattern(`^class \w+\((unittest\.)?TestCase\):`),
		maySkip:     pytest.maySkip,
		shared:      pytest.shared,
		helperSkips: pytest.helperSkips,
	}
	javaScript = testSyntax{
		files:       "*.js *.jsx *.mjs *.cjs *.ts *.tsx *.mts *.cts",
		notCode:     newPattern(cComment + "|`(?:\\\\.|[^`\\\\])*`|" + lineString),
		test:        newPattern(`^(?:test|it)` + jsTitle),
		group:       newPattern(`^(describe|suite)\(`),
		maySkip:     newPattern(`(?i)skip|todo|\.only\b|only:`),
		helperSkips: newPattern(`\b(t|ctx|context|test|it|describe)\.(skip|todo)\b`),
		titles:      newPattern(`\b(?:test|it|describe|suite)` + jsTitle),
	}
)

// holdsOnlyTests names the files that other tests are not expected to import.
const holdsOnlyTests globs = "test_*.py *_test.py *.test.* *.spec.*"

// plainDecorator matches the Python decorators that neither skip a test nor let settings deselect it.
var plainDecorator = newPattern(`^@(\w+\.)*(parametrize|fixture|patch|property|staticmethod|classmethod|dataclass)\b`)

// declared returns the names of the tests in code that are sure to run.
func (d *testSyntax) declared(code string) (names []string) {
	if d.maySkip.matches(code) {
		return nil
	}
	code = d.notCode().ReplaceAllStringFunc(code, func(text string) string {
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
	return slices.Compact(names) // a test replaces an earlier one of its name
}

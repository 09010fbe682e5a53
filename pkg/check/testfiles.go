package check

import (
	"path"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/internal/testfiles"
)

// testFiles reads the tests in a folder, which is walked only if they are asked for.
type testFiles struct {
	folder     folder
	all        func() []string // with each go.mod
	python     func() pythonTests
	othersSkip map[*testSyntax]bool // what othersMaySkip has found
}

func newTestFiles(f folder) *testFiles {
	t := &testFiles{folder: f, othersSkip: map[*testSyntax]bool{}}
	t.all = sync.OnceValue(func() []string {
		return f.find(func(file string) bool { return testfiles.IsTest(file) || path.Base(file) == "go.mod" })
	})
	t.python = sync.OnceValue(t.readPython)
	return t
}

// othersMaySkip reports whether a test may be skipped by a file other than its own.
func (t *testFiles) othersMaySkip(d *testSyntax) bool {
	if answer, isKnown := t.othersSkip[d]; isKnown {
		return answer
	}
	skipping := t.folder.find(func(file string) bool {
		switch {
		case d.shared.MatchName(file) && testfiles.IsTest(file):
			return d.maySkip.matches(t.read(file))
		case d.files.MatchName(file) && !holdsOnlyTests.MatchName(file):
			return d.helperSkips.matches(t.read(file))
		}
		return false
	})
	t.othersSkip[d] = len(skipping) > 0
	return t.othersSkip[d]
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
func (t *testFiles) declaredIn(name string, d *testSyntax) []string {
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

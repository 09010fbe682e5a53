package check

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/internal/tooltest"
)

// These call the parsers directly. Through a check, each input would wait for a shell.

func addRecordings(f *testing.F, names ...string) {
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
		tooltest.Must(f, err)
		f.Add(string(content))
	}
}

// someTests returns a project with one test in each language.
func someTests(t testing.TB) *testFiles {
	files := tooltest.Tree{
		"go.mod":    "module m",
		"m_test.go": "func TestA(t *testing.T) {}",
		"test_a.py": "def test_a(): pass",
		"a.test.js": "test('adds', f)",
	}
	root, err := os.OpenRoot(files.Create(t, t.TempDir()))
	tooltest.Must(t, err)
	t.Cleanup(func() { root.Close() })
	return newTestFiles(folder{root})
}

func outcomeOf(printed, report string, tests *testFiles) change.Outcome {
	o := newOutput(shown, true).passingTo(io.Discard)
	_, _ = io.WriteString(o, printed)
	_ = o.Close()
	return countTests(emptySurvey(".", folder{}), o, reports{junit: parseJUnit(report)}, tests)
}

func FuzzCounts(f *testing.F) {
	addRecordings(f, "go-verbose", "pytest-import", "unittest", "ctest", "jest-import")
	f.Add("99999999999999999999 examples, 7 failures, 9 pending\n\x1b[")
	f.Add("=== RUN A\nFAIL\tm\n=== RUN A\n--- PASS: A (0s)\nPASS\nok  \tm\n# adds\nnot ok 1\n")
	tests := someTests(f)
	f.Fuzz(func(t *testing.T, printed string) {
		if got := outcomeOf(printed, "", tests).Tests; got != nil && min(got.Passed, got.Failed, got.Skipped) < 0 {
			t.Errorf("got %v", got)
		}
	})
}

func FuzzJUnit(f *testing.F) {
	const failed = `<testsuite><testcase classname="m" name="test_a"><failure/></testcase></testsuite>`
	f.Add("<testsuites>" + failed + failed + "</testsuites>")
	f.Add(`<testsuite><testcase name="test_a[1]" file="test_a.py"><skipped type="pytest.xfail"/></testcase></testsuite>`)
	f.Add("<testsuite><testcase name='test_a['>\x00")
	tests := someTests(f)
	f.Fuzz(func(t *testing.T, report string) {
		got := outcomeOf("", report, tests).Tests
		if got != nil && got.Passed+got.Failed+got.Skipped > strings.Count(report, "testcase") {
			t.Errorf("got %v", got)
		}
	})
}

func FuzzDeclaredTests(f *testing.F) {
	f.Add("func TestA(t *testing.T) {}\n/* func TestB(t *testing.T) {} */")
	f.Add("class TestA:\n  @patch\n  def test_a(self): '\\''\n\"\"\"\ndef test_b(): pass\n\"\"\"")
	f.Add("describe('a', () => {\n  it(`b`, f) // it('c', f)\n})")
	f.Fuzz(func(t *testing.T, code string) {
		for _, syntax := range []*testSyntax{&golang, &pytest, &unittest, &javaScript} {
			if names, lines := syntax.declared(code), strings.Count(code, "\n")+1; len(names) > lines {
				t.Errorf("%q in %d lines", names, lines)
			}
		}
	})
}

func BenchmarkOutput(b *testing.B) {
	tests := someTests(b)
	for name, printed := range map[string]string{
		"one line": "ok\n",
		"go":       strings.Repeat("=== RUN   TestA\n    a_test.go:9: a log\n--- PASS: TestA (0.00s)\n", 20_000),
		"a log":    strings.Repeat("12:00:01 INFO request served path=/api/users status=200 in 3ms\n", 20_000),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(printed)))
			for b.Loop() {
				outcomeOf(printed, "", tests)
			}
		})
	}
}

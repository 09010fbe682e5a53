//go:build unix

package check_test

import (
	"fmt"
	"testing"
)

func TestTitlesAreKeptIfTheTestsSpellThemOut(t *testing.T) {
	const tests = `describe("s", () => { it('a', f); it("c", f); it(title, f); it('d', f) })
		test('adds', t => t.equal(1, 1)); test('divides', t => t.fail('by zero', 1))
		test('divides', { skip: true }, f); it.skip('c', f); it('c', { skip: true }, f)`
	for recording, want := range map[string]string{
		"node-tap":  "map[a:{1 0 0} c:{0 1 0} s:{0 1 0}]",
		"node-spec": "map[a:{1 0 0} c:{0 1 0} s:{0 1 0}]",
		"mocha":     "map[a:{1 0 0}]",
		"tape":      "map[adds:{1 0 0} divides:{0 1 0}]",
		"jest":      "map[]",
	} {
		outcome := run(t, "cat output", tree{"output": recorded(t, recording), "a.test.js": tests})
		if got := fmt.Sprint(outcome.Named); got != want {
			t.Errorf("%s: got %s, want %s", recording, got, want)
		}
	}
}

const pythonTests = `import nothing
"""
def test_quoted(): pass
"""
def test_plain(): pass
def test_plain(): pass
@pytest.mark.parametrize(
    "n", [1, 2]
)
def test_table(n):
    def test_inner(): pass
if WINDOWS:
    def test_windows(): pass
class Mixin:
    def test_abstract(self): pass
class A(unittest.TestCase):
    def test_method(self): pass
`

const javaScriptTests = `test('top', () => {
  test('inner', f)
})
/*
test('commented', f)
*/
describe('group', () => {
  it("nested", f)
  if (windows) {
    it('windows', f)
  }
})
`

func TestTestsThatCouldNotBeImportedAreCounted(t *testing.T) {
	for _, c := range []struct {
		recording, line string
		files           tree
		want            string
	}{
		{"pytest-import", "", tree{"test_a.py": pythonTests}, "{3 true 0}"},
		{"pytest-import", "", tree{"test_a.py": "@needs_database\n" + pythonTests}, "{0 false 0}"},
		{"pytest-import", ": -k plain", tree{"test_a.py": pythonTests}, "{0 false 0}"},
		{"pytest-import", "", tree{"test_a.py": pythonTests + "importorskip('b')"}, "{0 false 0}"},
		{"pytest-import", "", tree{"test_a.py": pythonTests, "conftest.py": "pytest.skip()"}, "{0 false 0}"},
		{"pytest-import", "", tree{"test_a.py": pythonTests, "db.py": "pytest.skip()"}, "{0 false 0}"},
		{"pytest-import", "", tree{"test_a.py": pythonTests, "lexer.py": "skip_spaces()", "test_b.py": "pytest.skip()"}, "{3 true 0}"},
		{"jest-import", "", tree{"j/b.test.js": javaScriptTests, "db.js": "t.skip()"}, "{0 false 0}"},
		{"unittest-import", "", tree{"tests/test_a.py": pythonTests}, "{1 false 0}"},
		{"unittest-import", "", tree{"one/test_a.py": pythonTests, "two/test_a.py": pythonTests}, "{0 false 0}"},
		{"jest-import", "", tree{"j/b.test.js": javaScriptTests}, "{2 false 0}"},
		{"vitest-import", "", tree{"v/b.test.js": javaScriptTests}, "{2 false 0}"},
		{"node-import", "", tree{"b.test.js": javaScriptTests}, "{2 false 0}"},
		{"node-import", "echo ok 1 - top", tree{"b.test.js": javaScriptTests}, "{1 false 0}"},
	} {
		c.files["output"] = recorded(t, c.recording)
		if got := run(t, "cat output; "+c.line, c.files).Unloaded; fmt.Sprint(got) != c.want {
			t.Errorf("%s; %s: got %v, want %s", c.recording, c.line, got, c.want)
		}
	}
}

func TestPytestIsAskedToGoOnAfterAFailedImport(t *testing.T) {
	t.Setenv("PYTEST_ADDOPTS", "-q")
	outcome := run(t, `pytest() { echo "[$PYTEST_ADDOPTS]"; }; pytest`, nil)
	expectDetail(t, outcome.Detail, []string{"[-q --continue-on-collection-errors "}, nil)
}

func TestGoTestsThatNeverRanHaveFailed(t *testing.T) {
	files := goModule("func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) {}\nconst _ = `\nfunc TestQuoted(t *testing.T) {}`")
	files["m_plan9_test.go"] = goModule("func TestPlan9(t *testing.T) {}")["m_test.go"]
	files["tagged_test.go"] = "//go:build slow\n\n" + goModule("func TestSlow(t *testing.T) {}")["m_test.go"]
	files["sub/m_test.go"] = goModule("func TestB(t *testing.T) {}")["m_test.go"]
	for line, want := range map[string]string{
		"go test ./...":            "3/0/0",
		"go test -run TestA ./...": "1/0/0",
	} {
		if got := counts(run(t, line, files)); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
	files["m.go"] = "package m\nimport \"os\"\nfunc init() { os.Args = append(os.Args, \"-test.skip=B\") }"
	outcome := run(t, "go test ./...", files)
	if got, want := fmt.Sprint(outcome.Named), "map[TestA:{1 0 0} TestB:{1 1 0}]"; got != want || counts(outcome) != "2/1/0" {
		t.Errorf("got %s and %s, want %s", counts(outcome), got, want)
	}
}

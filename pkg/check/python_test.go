//go:build unix

package check_test

import (
	"fmt"
	"os/exec"
	"testing"
)

const pytestLine = "python3 -m pytest -p no:cacheprovider"

func needPython(t *testing.T, condition string) {
	t.Helper()
	t.Setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
	if err := exec.Command("python3", "-c", condition).Run(); err != nil {
		t.Skipf("python3 -c %q: %v", condition, err)
	}
}

func TestPytestGivesCountsAndNamesWhateverItPrints(t *testing.T) {
	needPython(t, "import pytest; assert pytest.version_tuple >= (9,)")
	const (
		plain = "import pytest\ndef test_a(): pass\n@pytest.mark.parametrize('n', [1, 2])\ndef test_b(n): assert n == 2\n"
		both  = "map[test_m.test_a:{1 0 0} test_m.test_b:{1 1 0}]"

		subtests = "import unittest\nclass T(unittest.TestCase):\n  def test_a(s):\n    for i in range(3):\n      with s.subTest(i=i): "
		nested   = "import subprocess, sys\ndef test_a():\n  open('inner.py', 'w').write('def test_a(): assert 0')\n" +
			"  assert subprocess.call([sys.executable, '-m', 'pytest', 'inner.py'])\n"
	)
	for name, c := range map[string]struct{ options, tests, counts, names string }{
		"quiet":            {"-qq", plain, "2/1/0", both},
		"redirected":       {">log", plain, "2/1/0", both},
		"stopped early":    {"-x", plain, "1/1/0", "map[test_m.test_a:{1 0 0} test_m.test_b:{0 1 0}]"},
		"run twice":        {"-k test_a >log; " + pytestLine + " -k test_b >log", plain, "2/1/0", both},
		"its own report":   {"--junitxml=own.xml; grep -q test_a own.xml || echo '9 failed in 1s'", plain, "2/1/0", both},
		"its own options":  {"--version; PYTEST_ADDOPTS=-qq " + pytestLine, plain, "2/1/0", both},
		"run again":        {"|| " + pytestLine + " -v", plain, "2/1/0", both},
		"failed subtests":  {"", subtests + "s.fail()", "0/1/0", "map[test_m.T.test_a:{0 1 0}]"},
		"skipped subtests": {"-qq", subtests + "s.skipTest('')", "0/0/1", "map[test_m.T.test_a:{0 0 1}]"},
		"marked to fail":   {"", "import pytest\n@pytest.mark.xfail\ndef test_a(): assert 0", "0/0/1", "map[test_m.test_a:{1 0 0}]"},
		"not importable":   {"-qq", "import nothing", "0/0/0", "map[]"},
		"an early exit":    {"-qq", "import os\nos._exit(0)", noCounts, "map[]"},
		"pytest in a test": {"-qq", nested, "1/0/0", "map[test_m.test_a:{1 0 0}]"},
		"and a report":     {"-qq --junit-xml own.xml", nested, "1/0/0", "map[test_m.test_a:{1 0 0}]"},
	} {
		outcome := run(t, pytestLine+" "+c.options, tree{"test_m.py": c.tests})
		if counts(outcome) != c.counts || fmt.Sprint(outcome.Named) != c.names {
			t.Errorf("%s: got %s and %v, want %s and %s", name, counts(outcome), outcome.Named, c.counts, c.names)
		}
		expectDetail(t, outcome.Detail, nil, []string{"agentctl-counts"})
	}
}

func TestPytestSettingsMayChooseTestsOrNameAReport(t *testing.T) {
	const line = `pytest() { echo "$PYTEST_ADDOPTS"; cat output; }; pytest`
	outcome := run(t, line, tree{
		"output":         recorded(t, "pytest-import"),
		"test_a.py":      pythonTests,
		"pyproject.toml": "[tool.pytest.ini_options]\naddopts = [\n  '--junitxml=own.xml',\n  '-k', 'not slow',\n]\n",
	})
	if outcome.Unloaded.AtLeast != 0 {
		t.Errorf("%d tests are demanded", outcome.Unloaded.AtLeast)
	}
	expectDetail(t, outcome.Detail, nil, []string{"--junitxml"})
}

func TestOurHookDoesNotDisplaceADefaultForPythonPath(t *testing.T) {
	t.Setenv("PYTHONPATH", "")
	outcome := run(t, `pytest() { echo "[${PYTHONPATH:-src}]"; }; pytest --junitxml=own.xml`, nil)
	expectDetail(t, outcome.Detail, []string{"[src]"}, nil)
}

func TestUnittestGivesCountsAndNamesWhateverItPrints(t *testing.T) {
	needPython(t, "import sys; sys.orig_argv")
	t.Setenv("PYTHONPATH", tree{"sitecustomize.py": "print('the usual hook')"}.Create(t, t.TempDir()))
	files := tree{"test_m.py": `import unittest
class T(unittest.TestCase):
    def test_a(s): s.skipTest("")
    def test_b(s):
        with s.subTest(): s.fail()
    def test_c(s): pass
`}
	const firstTwo = "test_m.T.test_a:{0 0 1} test_m.T.test_b:{0 1 0}"
	for options, want := range map[string]string{
		"-f":    "0/1/1 map[" + firstTwo + "]",
		"2>log": "1/1/1 map[" + firstTwo + " test_m.T.test_c:{1 0 0}]",
	} {
		outcome := run(t, "python3 -m unittest "+options, files)
		if got := fmt.Sprint(counts(outcome), " ", outcome.Named); got != want {
			t.Errorf("%s: got %s, want %s", options, got, want)
		}
		expectDetail(t, outcome.Detail, []string{"the usual hook"}, nil)
	}
}

//go:build unix

package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/check"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/shell"
)

type tree = tooltest.Tree

const noCounts = "no counts"

func unconfined() check.Options {
	return check.Options{Shell: shell.New(shell.Options{Unconfined: true})}
}

func run(t testing.TB, line string, files tree) change.Outcome {
	t.Helper()
	w := tooltest.Open(t, files.Create(t, t.TempDir()))
	outcome, err := unconfined().Command(line).Run(t.Context(), w, "")
	tooltest.Must(t, err)
	return outcome
}

// counts returns "passed/failed/skipped".
func counts(outcome change.Outcome) string {
	if outcome.Tests == nil {
		return noCounts
	}
	return fmt.Sprintf("%d/%d/%d", outcome.Tests.Passed, outcome.Tests.Failed, outcome.Tests.Skipped)
}

func countsIn(t testing.TB, output string) string {
	t.Helper()
	return counts(run(t, "cat output", tree{"output": output}))
}

// recorded returns what a real runner printed, less its paths and stack traces.
func recorded(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	tooltest.Must(t, err)
	return string(content)
}

var recordings = map[string]string{
	"bazel":              "2/1/0",
	"bazel-cached":       "1/0/0",
	"cargo":              "2/1/1",
	"cargo-exit":         "2/1/1",
	"ctest":              "2/1/1",
	"ctest-nested":       "0/1/0",
	"ctest-none":         "0/0/0",
	"ctest-ok":           "1/0/0",
	"deno":               "2/1/1",
	"dotnet":             "2/1/1",
	"dotnet-normal":      "2/1/1",
	"dotnet-ok":          "2/0/0",
	"dotnet-terminal":    "2/1/1",
	"go-json":            "1/0/0",
	"go-plain":           noCounts,
	"go-verbose":         "4/2/1",
	"gotestsum":          "2/1/1",
	"gotestsum-build":    "0/0/0",
	"jest":               "2/1/2",
	"jest-color":         "2/1/2",
	"jest-import":        "0/0/0",
	"jest-none":          "0/0/0",
	"maven":              "2/2/1",
	"maven-quiet":        noCounts,
	"maven-quiet-ok":     noCounts,
	"minitest":           "2/2/1",
	"mocha":              "2/1/1",
	"mocha-hook":         "1/0/0",
	"nextest":            "2/1/1",
	"node-exit":          "0/0/0",
	"node-exit-spec":     "0/0/0",
	"node-import":        "0/0/0",
	"node-spec":          "2/1/2",
	"node-tap":           "2/1/2",
	"pytest":             "2/2/3",
	"pytest-collect":     "0/0/0",
	"pytest-deselected":  "0/0/0",
	"pytest-import":      "1/0/0",
	"pytest-nested":      "0/1/0",
	"pytest-none":        "0/0/0",
	"pytest-quiet-color": "2/2/3",
	"pytest-subtests":    "0/1/0",
	"pytest-teardown":    "1/0/0",
	"rspec":              "2/1/1",
	"rspec-load":         "0/0/0",
	"tape":               "1/1/0",
	"unittest":           "2/2/2",
	"unittest-import":    "0/0/0",
	"unittest-none":      "0/0/0",
	"unittest-ok":        "1/0/0",
	"unittest-subtests":  "0/1/0",
	"vitest":             "2/1/2",
	"vitest-import":      "0/0/0",
	"vitest-none":        "0/0/0",
}

func TestCountsOfRealRunners(t *testing.T) {
	for name, want := range recordings {
		output := recorded(t, name)
		if got := countsIn(t, output); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
		if got := countsIn(t, strings.ReplaceAll(output, "\n", "\r\n")); got != want {
			t.Errorf("%s with CRLF: got %s, want %s", name, got, want)
		}
	}
}

func TestCountsOfLinesThatWereNotRecorded(t *testing.T) {
	for output, want := range map[string]string{
		"packages/web test: Tests:       1 failed, 1 passed, 2 total": "1/1/0",
		"2 tests completed, 1 failed":                                 noCounts, // Gradle says nothing once they pass
		"all 3 passed":                                                noCounts,
	} {
		if got := countsIn(t, output); got != want {
			t.Errorf("%s: got %s, want %s", output, got, want)
		}
	}
}

func TestSummariesAreAddedUpFromTheWholeOutput(t *testing.T) {
	noise := strings.Repeat("noise\n", 10_000) + strings.Repeat("x", 200_000) + "\n"
	output := noise + recorded(t, "pytest") + recorded(t, "ctest") + recorded(t, "pytest") + recorded(t, "maven") + noise
	outcome := run(t, "cat output", tree{"output": output})
	if got := counts(outcome); got != "8/7/8" || strings.Contains(outcome.Detail, "passed") {
		t.Errorf("got %s, and %d bytes of detail", got, len(outcome.Detail))
	}
}

func TestCountsThatALineMayWithholdAreNotGiven(t *testing.T) {
	files := tree{
		"pytest.txt": recorded(t, "pytest"),
		"cargo.txt":  recorded(t, "cargo"),
		"ci.sh":      "pytest() { cat pytest.txt; false; }\npytest >log || cat log",
	}
	const stubs = "pytest() { cat pytest.txt; }; cargo() { cat cargo.txt; }; gotestsum() { echo DONE 1 test in 1s; }; "
	for line, want := range map[string]string{
		"pytest 2>/dev/null | tee log":     "2/2/3",
		"pytest | tail -n 5":               "2/2/3",
		"cargo test | tail -n 9":           noCounts,
		"(cd . && pytest) | grep failed":   noCounts,
		"{ pytest; false; } >o || cat o":   noCounts,
		`out=$(pytest) && echo "$out"`:     noCounts,
		"gotestsum --rerun-fails=2":        noCounts,
		"sh ci.sh":                         noCounts,
		"echo a >setup | cat; cargo test ": "2/1/1",
	} {
		if got := counts(run(t, stubs+line, files)); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestAKnownRunnerWithoutCountsIsNamed(t *testing.T) {
	const stubs = "cargo() { cat cargo.txt; }; gradle() { :; }; "
	for line, want := range map[string]string{
		"cargo test":      "",
		"cargo test >log": "cargo",
		"gradle test":     "gradle",
		"cargo build":     "",
		"test -f a":       "",
	} {
		if got := run(t, stubs+line, tree{"cargo.txt": recorded(t, "cargo")}).Uncounted; got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestPassingTestsDoNotCrowdOutAFailure(t *testing.T) {
	for _, pass := range []string{"ok 12 adds", "  \x1b[32m✓\x1b[0m adds", "test adds ... ok", "a.py::adds PASSED [ 5%]"} {
		passes := strings.Repeat(pass+"\n", 5000)
		detail := run(t, "cat output", tree{"output": passes + "not ok 13 divides\n" + passes}).Detail
		if !strings.Contains(detail, "not ok 13") || !strings.Contains(detail, "are left out") {
			t.Errorf("%s: the detail has %d bytes, and not the failure", pass, len(detail))
		}
	}
}

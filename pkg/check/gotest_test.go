//go:build unix

package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
)

func goModule(tests string) tree {
	return tree{
		"go.mod":    "module m\n\ngo 1.22\n",
		"m_test.go": "package m\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nvar _ = os.Exit\n\n" + tests,
	}
}

func expectDetail(t *testing.T, detail string, has, lacks []string) {
	t.Helper()
	for _, text := range has {
		if !strings.Contains(detail, text) {
			t.Errorf("%q is not in:\n%s", text, detail)
		}
	}
	for _, text := range lacks {
		if strings.Contains(detail, text) {
			t.Errorf("%q is in:\n%s", text, detail)
		}
	}
}

func TestGoIsAskedForCountsAndTheModelSeesOnlyFailures(t *testing.T) {
	outcome := run(t, "go test ./...", goModule(`
func TestPass(t *testing.T) { t.Log("unseen"); os.Stdout.WriteString("unseen, without a newline") }
func TestSkip(t *testing.T) { t.Skip("unseen") }
func TestTable(t *testing.T) {
	t.Log("from the parent")
	t.Run("good", func(t *testing.T) { t.Parallel(); t.Log("unseen") })
	t.Run("bad", func(t *testing.T) { t.Parallel(); t.Error("wrong\n--- FAIL: TestQuoted (0.00s)\n1 passed in 0.1s") })
}`))
	if got := counts(outcome); got != "2/2/1" || outcome.Passed {
		t.Errorf("got %s, passed: %v", got, outcome.Passed)
	}
	expectDetail(t, outcome.Detail,
		[]string{"--- FAIL: TestTable/bad", "wrong", "from the parent", "FAIL\tm"},
		[]string{"unseen", "===", "PASS", "SKIP"})
}

func TestGoTestThatEndsTheProgram(t *testing.T) {
	outcome := run(t, "go test", goModule(`
func TestPass(t *testing.T) {}
func TestExit(t *testing.T) { println("last words"); os.Exit(3) }`))
	if got := counts(outcome); got != "1/1/0" {
		t.Errorf("got %s", got)
	}
	expectDetail(t, outcome.Detail, []string{"last words"}, []string{"==="})
}

func TestGoPackageThatEndsBeforeItsTests(t *testing.T) {
	for code, want := range map[string]string{
		"func init() { os.Exit(0) }":                 "1/1/0",
		"func TestMain(m *testing.M) { os.Exit(0) }": "1/0/0", // as without its database
	} {
		files := goModule("func TestA(t *testing.T) {}")
		files["early/early_test.go"] = goModule("func TestB(t *testing.T) {}\n" + code)["m_test.go"]
		if got := counts(run(t, "go test ./...", files)); got != want {
			t.Errorf("%s: got %s, want %s", code, got, want)
		}
	}
}

func TestGoTestsThatDoNotCompile(t *testing.T) {
	outcome := run(t, "go test ./...", goModule("func TestA(t *testing.T) { missing() }"))
	if got := counts(outcome); got != "0/0/0" {
		t.Errorf("got %s", got)
	}
	expectDetail(t, outcome.Detail, []string{"undefined: missing"}, nil)
}

func TestGoGivesCountsWhateverTheLineDoesWithItsFlagsAndOutput(t *testing.T) {
	files := goModule(`
func TestPass(t *testing.T) { t.Log("unseen") }
func TestSkip(t *testing.T) { t.Skip("unseen") }
func TestFail(t *testing.T) { t.Run("sub", func(t *testing.T) { t.Error("wrong") }) }`)
	files["Makefile"] = "export GOFLAGS=-mod=mod\ntest:\n\tgo build $(GOFLAGS) ./... && go test ./...\n"
	for _, line := range []string{
		"make test",
		"GOFLAGS=-count=1 go test ./...",
		"go test ./... 2>&1 | tail -20",
		"go test | grep -v 'no test files'",
		"go test ./... >log || { cat log; exit 1; }",
	} {
		outcome := run(t, line, files)
		if got := counts(outcome); got != "1/2/1" || outcome.Passed || outcome.Named["TestFail"].Failed != 1 {
			t.Errorf("%s: got %s in %+v", line, got, outcome)
		}
		expectDetail(t, outcome.Detail, []string{"--- FAIL: TestFail/sub", "wrong"}, []string{"unseen", "===", "PASS"})
	}
	for _, line := range []string{
		"go test -v ./... >log",
		"go test -json ./... | tail -1",
		"GOFLAGS=-v go test ./...",
		"go test ./... >log || go test -v ./...",
		"go test ./... || go test -v ./...",
		"if ! go test -failfast -run Fail; then go test -v .; fi",
	} {
		if got := counts(run(t, line, files)); got != "1/2/1" {
			t.Errorf("%s: got %s", line, got)
		}
	}
}

func TestGoCountsARerunOnlyIfNothingHasFailed(t *testing.T) {
	for code, want := range map[string]string{
		"":            "4/0/0 {4 0 0}",
		"t.Fail()":    "1/1/0 {1 1 0}",
		"os.Exit(3)":  "1/1/0 {1 0 0}",
		"t.missing()": "1/0/0 {1 0 0}",
	} {
		files := goModule("func TestA(t *testing.T) { " + code + " }")
		files["other/m_test.go"] = goModule("func TestA(t *testing.T) {}")["m_test.go"]
		outcome := run(t, "go test ./...; go test -v ./...", files)
		if got := fmt.Sprint(counts(outcome), " ", outcome.Named["TestA"]); got != want {
			t.Errorf("%s: got %s, want %s", code, got, want)
		}
	}
}

func TestALineThatReadsGoTestSeesItsUsualOutput(t *testing.T) {
	files := goModule(`func TestPass(t *testing.T) { t.Log("FAIL"); os.Stdout.WriteString("printed\n") }`)
	for line, want := range map[string]string{
		"go test ./... | cut -f1":                     "ok  \n",
		"go test -run Pass -short . | cut -f1":        "ok  \n",
		"go test -run Pass | cut -f1":                 "printed\nPASS\nok  \n",
		"go test -list . | cut -f1":                   "TestPass\nok  \n",
		"go test | tee log >/dev/null; grep -c . log": "3\n",
	} {
		if got := run(t, line, files).Detail; got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestGoKeepsTheFlagsOfTheUser(t *testing.T) {
	// It stands in for go, and prints the flags that it was given.
	bin := t.TempDir()
	tooltest.Must(t, os.WriteFile(filepath.Join(bin, "go"), []byte("#!/bin/sh\necho \"[$GOFLAGS]\" >&3\n"), 0o755))
	tooltest.Must(t, os.WriteFile(filepath.Join(bin, "saved"), []byte("GOFLAGS=-tags=saved\n"), 0o600))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("GOENV", filepath.Join(bin, "saved"))
	t.Setenv("GOFLAGS", "")
	files := tree{
		"plain.sh": "go test ./...",
		"flags.sh": "go build $GOFLAGS && go test",
		"Makefile": "test:\n\t$(GO) test ./...\nGO = go\n",
	}
	const asked, left = "[-tags=saved -test.v]", "[]"
	for line, want := range map[string]string{
		"go vet ./... && go test $(go list ./...)": asked,
		"sh plain.sh":             asked,
		"go test | tee log":       asked,
		"make test || go version": asked,
		"go build":                left,
		"go test -v":              left,
		"go test -json":           left,
		"sh flags.sh":             left,
	} {
		expectDetail(t, run(t, "exec 3>&1; "+line, files).Detail, []string{want}, nil)
	}
	t.Setenv("GOFLAGS", "-race")
	expectDetail(t, run(t, "exec 3>&1; go test", nil).Detail, []string{"[-race -test.v]"}, nil)
}

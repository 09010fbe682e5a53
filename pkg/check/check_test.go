//go:build unix

package check_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentctl/pkg/check"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/shell"
	"agentctl/pkg/workspace"
)

func TestRun(t *testing.T) {
	w := tooltest.Open(t, t.TempDir())
	options := unconfined()
	for line, want := range map[string]bool{"grep -q 42": true, "grep -q 43": false, "false | cat": false} {
		outcome, err := options.Command(line).Run(t.Context(), w, "42")
		if err != nil || outcome.Passed != want {
			t.Errorf("%s: got %+v, %v", line, outcome, err)
		}
	}
	options.Timeout = 50 * time.Millisecond
	outcome, err := options.Command("sleep 60").Run(t.Context(), w, "")
	if err != nil || outcome.Passed || !strings.Contains(outcome.Detail, "not finished") {
		t.Errorf("a timeout gave %+v, %v", outcome, err)
	}
}

func TestOnlyAHeldOutCheckReadsWhatItNamesOutside(t *testing.T) {
	w := tooltest.Open(t, t.TempDir())
	if err := shell.New(shell.Options{}).Prepare(t.Context(), w); err != nil {
		t.Skip("there is no sandbox:", err)
	}
	line := "cat " + filepath.Join(tree{"expected": "42"}.Create(t, t.TempDir()), "expected")
	plain, err := check.Command(line).Run(t.Context(), w, "")
	tooltest.Must(t, err)
	if plain.Passed || !strings.Contains(plain.Detail, "[sandbox: ") {
		t.Errorf("confined: got %+v", plain)
	}
	heldOut, err := check.Options{HeldOut: true}.Command(line).Run(t.Context(), w, "")
	tooltest.Must(t, err)
	if !heldOut.Passed {
		t.Errorf("held out: got %+v", heldOut)
	}
}

func TestPrepare(t *testing.T) {
	dir := tree{"sub/check.sh": "", "sub/Makefile": ""}.Create(t, t.TempDir())
	w := tooltest.Open(t, dir)
	missing := map[string]string{
		"no-such-program -q":       "no-such-program",
		"A=b timeout 5 ./check.sh": "check.sh",
		"cd sub && . other.sh":     "sub/other.sh",
		"sh -eu -o pipefail a.sh":  "runs a.sh",
		"if true; then":            "valid shell",
		"cd sub && . check.sh":     "",
		"true && ./app":            "",
		"cd new && ./app":          "",
		"f() { ./later; }; f":      "",
		"$RUNNER":                  "",
		"[[ -f app ]] && ./app":    "",
		"sh -ec 'exit 0'":          "",
	}
	if _, err := exec.LookPath("python3"); err == nil {
		missing["python3 -Im unittest"] = ""
		missing["python3 -munittest a"] = ""
		missing["python3 -Bc pass"] = ""
		missing["python3 -BW error -X dev a.py"] = "runs a.py"
	}
	for line, want := range missing {
		err := check.Command(line).Prepare(t.Context(), w)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}

	lenient, err := workspace.Open(dir, workspace.Options{Unprotect: []string{workspace.KindScript}})
	tooltest.Must(t, err)
	defer lenient.Close()
	tooltest.Must(t, check.Command("sh new.sh").Prepare(t.Context(), lenient))
}

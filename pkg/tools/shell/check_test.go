//go:build unix

package shell_test

import (
	"testing"
	"time"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/shell"
	"agentctl/pkg/workspace"
)

func TestCheckOfAPipeline(t *testing.T) {
	sh, ctx := shell.New(shell.Options{Unconfined: true}), workspace.NewContext(t.Context(), tooltest.Open(t, t.TempDir()))
	const red = "sh -c 'echo FAIL; exit 1'"
	for want, lines := range map[bool][]string{
		false: {
			red + " 2>&1 | tail", "true | false | cat", red + " | tail && true", "(cd . && " + red + " | tail)", "time " + red + " | tail",
			red + " | tail || exit 1; true", red + " | tail; rc=$?; true; exit $rc", "set -eu\n" + red + " | tail\ntrue",
			"for i in 1 2; do test $i = 2 | cat || exit 1; done; true", "false <<E | cat\nx\nE\n",
			// pipefail would pass these.
			"! " + red + " | grep FAIL", "if " + red + " | grep FAIL; then exit 1; fi", red + " | grep FAIL && exit 1; true",
			red + " | grep FAIL && exit 1 || exit 0", red + " | grep FAIL; test $? != 0",
		},
		true: {
			"yes | head -1", "cat | grep -q answer", red + " | tail || true", "! " + red + " | grep PASS", "test $(false | wc -l) = 0",
			"if " + red + " | grep FAIL; then true; else false; fi", "false | cat; true", "cat <<E | grep -q x\nx\nE\n", "echo a 2>&1 | cat # | false",
		},
	} {
		for _, line := range lines {
			if passed, detail, err := sh.Check(line, time.Minute)(ctx, "answer"); passed != want || err != nil {
				t.Errorf("%q: passed = %v, %v\n%s", line, passed, err, detail)
			}
		}
	}
}

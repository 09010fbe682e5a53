package shellscript_test

import (
	"strings"
	"testing"

	"agentctl/pkg/internal/shellscript"
)

func FuzzReportEarlyStagesOnlyInserts(f *testing.F) {
	f.Add("set -e; a <<E | b |& c && (d | e) || exit 1\nx\nE\nif f | g; then >h | i; fi")
	f.Fuzz(func(t *testing.T, source string) {
		rewritten, _ := shellscript.ReportEarlyStages(source, "\x01")
		stages := strings.Count(rewritten, "\x01") - strings.Count(source, "\x01")
		if len(rewritten) != len(source)+stages*len("{  || \x01 $?; }") {
			t.Errorf("%q became %q", source, rewritten)
		}
	})
}

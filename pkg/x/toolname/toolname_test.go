package toolname_test

import (
	"strings"
	"testing"

	"agentctl/pkg/x/toolname"
)

// Users write these names in rules, so they must never change.
func TestFit(t *testing.T) {
	for text, want := range map[string]string{
		"git__log-2":            "git__log-2",
		"fs__read.file":         "fs__read_file_3d6b98",
		strings.Repeat("n", 65): strings.Repeat("n", 57) + "_1e3fb6",
	} {
		if got := toolname.Fit(text, toolname.MaxLength); got != want {
			t.Errorf("Fit(%q) = %q, want %q", text, got, want)
		}
	}
}

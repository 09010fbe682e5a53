package fsutil_test

import (
	"strings"
	"testing"

	"agentctl/pkg/internal/fsutil"
)

func TestWithin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a", "a"}: true, {"a/b", "a"}: true, {"a", "."}: true, {"/a", "/"}: true,
		{"ab", "a"}: false, {"a", "a/b"}: false, {".", "a"}: false,
	} {
		if got := fsutil.Within(pair[0], pair[1]); got != want {
			t.Errorf("Within(%q, %q) = %v", pair[0], pair[1], got)
		}
	}
}

// FuzzRelocate holds that nothing but the folder's path is ever replaced.
func FuzzRelocate(f *testing.F) {
	f.Add("cd /src/app && cc -I/src/app/x /src/apple /usr/src/app")
	f.Fuzz(func(t *testing.T, text string) {
		const from, to = "/src/app", "\x00"
		relocated := fsutil.Relocate(text, from, to)
		if !strings.Contains(text, to) && strings.ReplaceAll(relocated, to, from) != text {
			t.Errorf("%q became %q", text, relocated)
		}
	})
}

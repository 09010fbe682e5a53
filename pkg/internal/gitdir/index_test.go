package gitdir_test

import (
	"crypto"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/internal/tooltest"
)

// indexed returns a checkout, and git's own list of its objects and names.
func indexed(t testing.TB, format, version string) (top, listed string) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	long := strings.Repeat("n", 200)
	top, _ = filepath.EvalSymlinks(tooltest.Tree{"a": "1", "dir/ab": "2", "dir/abcdefg": "3", "dir/" + long: "4", "intended": ""}.Create(t, t.TempDir()))
	for _, args := range []string{"init --object-format=" + format, "add a dir", "add -N intended", "update-index --index-version " + version, "ls-files --stage"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir = top
		output, err := git.Output()
		tooltest.Must(t, err)
		listed = string(output)
	}
	return top, listed
}

func TestIndexAgreesWithGit(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		for _, version := range []string{"3", "4"} {
			top, want := indexed(t, format, version)
			got := ""
			for _, e := range gitdir.Index(top) {
				got += fmt.Sprintf("100644 %x 0\t%s\n", e.Object, e.Name)
			}
			if got != want {
				t.Errorf("%s, version %s: got\n%swant\n%s", format, version, got, want)
			}
		}
	}
}

func FuzzParseIndex(f *testing.F) {
	for _, version := range []string{"3", "4"} {
		top, _ := indexed(f, "sha1", version)
		data, err := os.ReadFile(filepath.Join(top, ".git", "index"))
		tooltest.Must(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		const leastEntry = 63
		if entries := gitdir.ParseIndex(data, crypto.SHA1, 0); len(entries)*leastEntry > len(data) {
			t.Errorf("%d entries in %d bytes", len(entries), len(data))
		}
	})
}

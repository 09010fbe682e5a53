package gitdir_test

import (
	"path/filepath"
	"testing"

	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/internal/tooltest"
)

func TestLocateBelievesAPointerAndOfDoesNot(t *testing.T) {
	dir, err := filepath.EvalSymlinks(tooltest.Tree{
		"main/.git/objects/pack":               "",
		"main/.git/worktrees/linked/gitdir":    "../../../../linked/.git\n",
		"main/.git/worktrees/linked/commondir": "../..\n",
		"main/.git/modules/sub/config":         "[core]\n\tworktree = ../../../sub\n",
		"main/sub/.git":                        "gitdir: ../.git/modules/sub\n",
		"linked/.git":                          "gitdir: ../main/.git/worktrees/linked\n",
		"stray/.git":                           "gitdir: ../main/.git\n",
		"dangling/.git":                        "gitdir: ../gone\n",
	}.Create(t, t.TempDir()))
	tooltest.Must(t, err)
	in := func(name string) string {
		if name == "" {
			return ""
		}
		return filepath.Join(dir, name)
	}
	for _, c := range []struct{ top, own, common, trusted string }{
		{"main", "main/.git", "main/.git", "main/.git"},
		{"linked", "main/.git/worktrees/linked", "main/.git", "main/.git"},
		{"main/sub", "main/.git/modules/sub", "main/.git/modules/sub", "main/.git/modules/sub"},
		{"stray", "main/.git", "main/.git", ""},
		{"dangling", "", "", ""},
	} {
		if own, common := gitdir.Locate(in(c.top)); own != in(c.own) || common != in(c.common) {
			t.Errorf("Locate(%s) = %q, %q", c.top, own, common)
		}
		if trusted := gitdir.Of(in(c.top)); trusted != in(c.trusted) {
			t.Errorf("Of(%s) = %q", c.top, trusted)
		}
	}
}

package gitdir_test

import (
	"testing"

	"agentctl/pkg/internal/gitdir"
)

const (
	fresh = "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tlogallrefupdates = true\n"
	clone = fresh + "[remote \"origin\"]\n\turl = https://a.test/r\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n"
)

func TestTampers(t *testing.T) {
	for want, changes := range map[bool][][3]string{
		false: {
			{"config", "", fresh},
			{"config", clone, clone + "[branch \"a/b\"]\r\n\tremote = origin\r\n\tmerge = refs/heads/a/b\r\n[User]\nName = A\n"},
			{"modules/lib/config", "", clone + "[core]\nworktree = ../../../lib\n"},
			{"hooks/pre-commit.sample", "", "x"}, {"HEAD", "a", "b"}, {"refs/heads/hooks/config", "", "a"},
			{"modules/lib/logs/refs/heads/config", "", "a"}, {"worktrees/a/commondir", "", "../..\n"}, {"worktrees/a/commondir", "../..", ""},
		},
		true: {
			{"config", fresh, clone},
			{"config", clone, clone + "pushurl = https://b.test/r\n"},
			{"config", clone, clone + "[branch \"a\"]\nremote = https://b.test/r\n"},
			{"config", clone, clone + "[core]\nfsmonitor = x\n"},
			{"config", clone, clone + "[include]\npath = ../x\n"},
			{"config", clone, clone + "[color] [core] pager = x\n"},
			{"config", clone, clone + "[core]\nbare = \\\n[color]\npager = x\n"},
			{"config.worktree", "", "[alias]\nst = !x\n"},
			{"modules/logs/config", clone, clone + "[core]\nsshCommand = x\n"},
			{"hooks/pre-commit", "", "x"}, {"modules/a/b/hooks/post-checkout", "", "x"}, {"commondir", "", "../.."}, {"worktrees/a/commondir", "../..", "/x"},
		},
	} {
		for _, c := range changes {
			if got := gitdir.Tampers(c[0], func() (string, string, bool) { return c[1], c[2], true }); got != want {
				t.Errorf("%q: got %v", c, got)
			}
		}
	}
}

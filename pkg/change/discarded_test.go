//go:build unix

package change_test

import (
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

func TestDiscardedWorkIsNamed(t *testing.T) {
	const (
		edited     = "echo mine >>f"
		stagedOnly = edited + "; git add f; seq 5 >f"
		second     = "echo 6 >>f; git commit -qam second; "
		conflict   = "git checkout -qb b; echo b >f; git commit -qam b; git checkout -q main; echo m >f; git commit -qam m; ! git merge -q b"
		large      = "yes mine | head -c 5000000 >n"
	)
	for name, test := range map[string]struct{ before, work, want string }{
		"a reset":                    {edited, "git reset -q --hard", "f"},
		"a reset and an edit":        {edited, "git reset -q --hard; " + editLine1, "f"},
		"a reset and a commit":       {edited, "git reset -q --hard; " + editLine1 + "; git commit -qam run", "f"},
		"a reset of a changed line":  {editLine5, "git reset -q --hard; " + editLine1, "f"},
		"a reset of a removed line":  {"seq 4 >f", "git reset -q --hard", "f"},
		"a reset to an older commit": {second + edited, "git reset -q --hard HEAD~", "f"},
		"a reset of a new layout":    {"sed -i.log 's/$/;/' f", "git reset -q --hard", "f"},
		"an older version":           {second + edited, "git checkout -q HEAD~ f", "f"},
		"what was only staged":       {stagedOnly, "git reset -q --hard", "f"},
		"a stash":                    {edited + "; echo notes >n; git stash -qu", "git stash clear", "f n"},
		"untracked files":            {"mkdir d; echo mine >d/n", "git clean -qfd", "d/n"},
		"what a stash left out":      {edited + "; echo notes >n", "git stash -q; git clean -qf", "n"},
		"a large file":               {large, "rm n", "n"},
		"work beside a conflict":     {conflict + "; echo mine >>f", "git reset -q --hard", "f"},
		"before the first commit":    {"git update-ref -d HEAD", "git rm -qf f", "f"},

		"committed files":          {edited, "rm g", ""},
		"a further edit":           {edited, editLine1, ""},
		"a rewritten line":         {edited, "seq 5 >f; echo mended >>f", ""},
		"a rewritten file":         {"echo mine >n", "echo mended >n", ""},
		"one line of several":      {"printf 'mine\\ndebug\\nmore\\n' >>f", "seq 5 >f; printf 'mine\\nmore\\n' >>f", ""},
		"a rename":                 {"echo mine >n", "mv n m", ""},
		"a rename and an edit":     {"echo mine >n", "mv n m; echo more >>m", ""},
		"a rename and a formatter": {`echo "f(a,'b')" >n`, `rm n; echo 'f(a, "b");' >m`, ""},
		"a large rename":           {large, "mv n m", ""},
		"a large stash":            {large, "git stash -qu", ""},
		"stashing":                 {edited + "; echo notes >n", "git stash -qu", ""},
		"stashing what was staged": {stagedOnly, "git stash -q", ""},
		"stashing after an edit":   {edited, "seq 5 >f; echo mended >>f; git stash -q", ""},
		"a popped stash":           {edited + "; git stash -q", "git stash pop -q", ""},
		"an applied stash":         {edited + "; git stash -q; git stash apply -q", "git stash drop -q", ""},
		"another branch's stash":   {"git checkout -qb b; echo b >g; git commit -qam b; " + edited + "; git stash -q; git checkout -q main", "git stash pop -q", ""},
		"a commit on the side":     {edited, "git checkout -qb b; git commit -qam run; git checkout -q main", ""},
		"unstaging":                {edited + "; git add f", "git reset -q", ""},
		"what is still staged":     {edited + "; git add f", "seq 5 >f", ""},
		"a resolved conflict":      {conflict, "echo m >f; git commit -qam merge", ""},
		"an undone commit":         {second + edited, "git reset -q HEAD~", ""},
	} {
		for mode, options := range map[string]change.Options{"copy": {}, "live": {Live: true}} {
			t.Run(name+"/"+mode, func(t *testing.T) {
				t.Parallel()
				w := repository(t, workspace.Options{})
				sh(t, w.Dir(), "rm -r deps; "+test.before)
				s := system{T: t}
				c := s.begin(w, options, "true")
				c.Uncommitted(t.Context())
				s.run(c, test.work)
				must(t, c.Deliver(t.Context()))
				want(t, "discarded", strings.Join(c.Discarded(t.Context()), " "), test.want)
			})
		}
	}
}

func TestDiscardedWorkBesideTheWorkspaceIsNamed(t *testing.T) {
	top := repository(t, workspace.Options{}).Dir()
	sh(t, top, "mkdir sub; echo mine >>f; echo notes >n")
	c := system{T: t}.begin(open(t, filepath.Join(top, "sub"), workspace.Options{}), change.Options{}, "git reset -q --hard; rm ../n")
	want(t, "uncommitted", strings.Join(c.Uncommitted(t.Context()), " "), "")
	must(t, c.Deliver(t.Context()))
	want(t, "discarded", strings.Join(c.Discarded(t.Context()), " "), "../f ../n")
}

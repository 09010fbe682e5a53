//go:build unix

package change_test

import (
	"errors"
	"fmt"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

func TestACarriedChangeLosesNoUncommittedWork(t *testing.T) {
	const (
		token  = "echo ghp_0123456789abcdefABCDEF0123456789abcd"
		nested = "git clone -q . inner; git -C inner config user.name a; git -C inner config user.email a@example.com; git add inner; "
	)
	for name, test := range map[string]struct {
		before, work, show, want string
		isRefused                bool
	}{
		"a stash":              {work: "git stash -qu", show: "git stash pop -q; tail -1 f; cat n", want: "mine notes"},
		"a popped stash":       {before: "git stash -qu", work: "git stash pop -q", show: "git stash list; cat n", want: "notes"},
		"what was only staged": {before: "git add f; seq 5 >f", work: "git stash -q", show: "git show stash^2:f | tail -1", want: "mine"},
		"an edit":              {work: "echo mended >n; " + token + " >other", show: "cat n", want: "mended"},
		"only git's part":      {before: token + " >>g", work: "git add g; touch other", show: "cat other n", want: "notes"},

		"a stash with a secret":        {before: token + " >secret", work: "git stash -qu", isRefused: true},
		"a secret in its subject":      {work: "git stash store -m $(" + token + ") $(git stash create); git checkout -q f", isRefused: true},
		"a stash with an ignored file": {before: "rm -r deps; echo hush >a.log", work: "git stash -qa", isRefused: true},
		"an edit after such a stash":   {before: token + " >>g", work: "git stash -q; echo run >>f", isRefused: true},
		"a branch with a secret":       {before: token + " >>g", work: "git checkout -qb b; git commit -qam run; git checkout -q main", isRefused: true},
		"a submodule's stash":          {before: nested + "echo mine >>inner/f", work: "git -C inner stash -q", isRefused: true},
		"a move to a large file":       {work: "cat n deps/large >archive; rm n", isRefused: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := repository(t, workspace.Options{})
			sh(t, w.Dir(), "echo mine >>f; echo notes >n; "+test.before)
			s := system{T: t}
			first := s.begin(w, change.Options{}, test.work)
			carried, err := first.Export(t.Context(), change.Portable{}, change.Public)
			must(t, errors.Join(err, first.Close()))
			before := sh(t, w.Dir(), everything)

			next := s.begin(w, change.Options{}, "true")
			err = next.Import(t.Context(), carried)
			if test.isRefused {
				if !errors.Is(err, change.ErrPartial) {
					t.Fatalf("got the error %v, want ErrPartial", err)
				}
				want(t, "the workspace", sh(t, w.Dir(), everything), before)
				return
			}
			must(t, err)
			must(t, next.Deliver(t.Context()))
			want(t, "afterwards", sh(t, w.Dir(), test.show), test.want)
		})
	}
}

func TestACarriedFileWithManyEditsFitsAroundOthers(t *testing.T) {
	const work = "sed -i.old '/00$/s/$/ edited/' long; rm long.old"
	for name, test := range map[string]struct {
		meanwhile string
		fits      bool
	}{
		"nothing":                 {"cat long", true},
		"lines above":             {"seq 50; cat long", true},
		"lines between two edits": {"sed '/^550$/,/^560$/d' long", true},
		"a part that has moved":   {"sed -n '1050,2049p' long; sed '1050,2049d' long", true},
		"an edited line":          {"sed 's/^15000$/mine/' long", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := repository(t, workspace.Options{})
			sh(t, w.Dir(), "seq 20050 >long")
			s := system{T: t}
			first := s.begin(w, change.Options{}, work)
			carried, err := first.Export(t.Context(), change.Portable{}, change.Public)
			must(t, errors.Join(err, first.Close()))
			sh(t, w.Dir(), "{ "+test.meanwhile+"; } >next; mv next long")
			both := sh(t, w.Dir(), "sed '/00$/s/$/ edited/' long | cksum")

			next := s.begin(w, change.Options{}, "true")
			err = next.Import(t.Context(), carried)
			if !test.fits {
				wantError(t, err, "does not fit the workspace (long: the patch does not apply at line 14997)")
				return
			}
			must(t, err)
			must(t, next.Deliver(t.Context()))
			want(t, "the file", sh(t, w.Dir(), "cksum <long"), both)
		})
	}
}

// keep makes a change that is not delivered, and returns it as a session would hold it.
func keep(t *testing.T, w *workspace.Workspace, options change.Options, work string) change.Portable {
	c := system{T: t}.begin(w, options, work)
	carried, err := c.Export(t.Context(), change.Portable{}, change.Private)
	must(t, errors.Join(err, c.Scan(t.Context()), c.Keep(), c.Close()))
	return carried
}

func TestAKeptChangeIsMergedWithEditsBesideIt(t *testing.T) {
	w := repository(t, workspace.Options{})
	carried := keep(t, w, change.Options{}, editLine1+"; mkdir d; echo new >d/n")
	sh(t, w.Dir(), "printf '%s\\n' 1 2 three 4 5 >f")
	next := system{T: t}.begin(w, change.Options{}, "true")
	must(t, errors.Join(next.Import(t.Context(), carried), next.Deliver(t.Context())))
	want(t, "the files", sh(t, w.Dir(), "cat f d/n"), "one 2 three 4 5 new")
}

func TestACarriedEditNeverMovesToLinesThatLookTheSame(t *testing.T) {
	// Lines 11 to 19 are the same as 31 to 39, and the work edits line 35.
	const (
		twins  = "seq 101 110; seq 9; seq 120 130; seq 9; seq 140 150"
		single = "seq 101 130; seq 9; seq 140 150"
		work   = "sed '35s/.*/edited/' f >next; mv next f"
	)
	for name, test := range map[string]struct {
		before, meanwhile     string
		fromRecord, fromPatch string // the edited line, or "" for a refusal
	}{
		"nothing":         {twins, "cat f", "35", "35"},
		"lines above":     {twins, "seq 201 220; cat f", "55", ""},
		"a line near it":  {twins, "sed '37s/.*/mine/' f", "35", ""},
		"the same line":   {twins, "sed '35s/.*/mine/' f", "", ""},
		"a twin is added": {single, "seq 201 211; seq 9; cat f", "55", ""},
		"it has no twin":  {single, "seq 201 220; cat f", "55", "55"},
	} {
		for _, isKept := range []bool{true, false} {
			t.Run(fmt.Sprint(name, "/kept=", isKept), func(t *testing.T) {
				t.Parallel()
				w := repository(t, workspace.Options{})
				sh(t, w.Dir(), "{ "+test.before+"; } >f")
				carried := keep(t, w, change.Options{}, work)
				line := test.fromRecord
				if !isKept {
					w = open(t, w.Dir(), workspace.Options{StateDir: t.TempDir()})
					line = test.fromPatch
				}
				sh(t, w.Dir(), "{ "+test.meanwhile+"; } >next; mv next f")

				next := system{T: t}.begin(w, change.Options{}, "true")
				err := next.Import(t.Context(), carried)
				if line == "" {
					wantError(t, err, "not enough to find its place")
					return
				}
				must(t, errors.Join(err, next.Deliver(t.Context())))
				want(t, "the edit", sh(t, w.Dir(), "grep -n edited f"), line+":edited")
			})
		}
	}
}

func TestACarriedChangeSparesNewFilesInAFolderThatItRemoves(t *testing.T) {
	for work, refusal := range map[string]string{"rm -r d": "", "rm -r d; touch d": "does not fit"} {
		for _, isKept := range []bool{true, false} {
			t.Run(fmt.Sprint(work, "/kept=", isKept), func(t *testing.T) {
				t.Parallel()
				w := repository(t, workspace.Options{})
				sh(t, w.Dir(), "mkdir d; touch d/old")
				carried := keep(t, w, change.Options{}, work)
				if !isKept {
					w = open(t, w.Dir(), workspace.Options{StateDir: t.TempDir()})
				}
				sh(t, w.Dir(), "echo mine >d/new")

				next := system{T: t}.begin(w, change.Options{}, "true")
				err := next.Import(t.Context(), carried)
				wantError(t, err, refusal)
				if err == nil {
					must(t, next.Deliver(t.Context()))
					want(t, "the folder", sh(t, w.Dir(), "ls d"), "new")
				}
			})
		}
	}
}

func TestOnlyTheCarriedFilesAreTakenFromARecord(t *testing.T) {
	const work = editLine1 + "; touch private; chmod 600 private"
	w := repository(t, workspace.Options{})
	carried := keep(t, w, change.Options{}, work)
	keep(t, w, change.Options{}, work+"; chmod 666 g; mkdir folder; touch other")
	sh(t, w.Dir(), "printf '%s\\n' 1 2 three 4 5 >f")
	next := system{T: t}.begin(w, change.Options{}, "true")
	must(t, errors.Join(next.Import(t.Context(), carried), next.Deliver(t.Context())))
	want(t, "what arrived", sh(t, w.Dir(), "cat f; ls; find g -perm 666; find private -perm 600"), "one 2 three 4 5 deps f g private private")
}

func TestAChangeCountsAsAcceptedOnlyWhileItIsThere(t *testing.T) {
	for name, test := range map[string]struct {
		branch, later string
		isThere       bool
	}{
		"as it was delivered":      {isThere: true},
		"beside another edit":      {later: editLine5, isThere: true},
		"rewritten":                {later: "printf '%s\\n' mine 2 3 4 5 >f", isThere: true},
		"taken back":               {later: "git checkout -q f"},
		"taken back, then an edit": {later: "git checkout -q f; " + editLine5},
		"merged, and rewritten":    {branch: "fix", later: "git merge -q fix; printf '%s\\n' mine 2 3 4 5 >f", isThere: true},
		"squashed":                 {branch: "fix", later: "git merge -q --squash fix; " + editLine5, isThere: true},
		"on a branch":              {branch: "fix", later: "printf '%s\\n' mine 2 3 4 5 >f"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := repository(t, workspace.Options{})
			carried := keep(t, w, change.Options{ID: "run", Branch: test.branch}, editLine1)
			kept, err := change.Open(t.Context(), w, "run")
			must(t, err)
			must(t, errors.Join(kept.Deliver(t.Context()), kept.Close()))
			sh(t, w.Dir(), test.later)

			next := system{T: t}.begin(w, change.Options{}, "true")
			if got := next.WasAccepted(t.Context(), carried); got != test.isThere {
				t.Errorf("WasAccepted is %t", got)
			}
			missing := next.Missing(t.Context(), [][]change.PortableFile{carried.Outline()})
			if test.branch == "" && (missing == "") != test.isThere {
				t.Errorf("Missing is %q", missing)
			}
		})
	}
}

func TestAnEditDoesNotMakeAKeptChangeAccepted(t *testing.T) {
	w := repository(t, workspace.Options{})
	carried := keep(t, w, change.Options{}, editLine1)
	sh(t, w.Dir(), "echo mine >f")
	if next := (system{T: t}).begin(w, change.Options{}, "true"); next.WasAccepted(t.Context(), carried) {
		t.Error("a change that was never delivered counts as accepted")
	}
}

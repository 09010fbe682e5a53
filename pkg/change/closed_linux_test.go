package change_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

// rerunsAsNobody runs the test again as another user if this one is root, to whom no folder is closed.
func rerunsAsNobody(t *testing.T) bool {
	if os.Geteuid() != 0 {
		return false
	}
	const nobody = 65534
	cmd := exec.Command("/proc/self/exe", "-test.run", "^"+t.Name()+"$")
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/nonexistent"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	printed, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Skip("there is no other user here: ", err)
	}
	if err != nil {
		t.Errorf("%v: %s", err, printed)
	}
	return true
}

func TestAClosedFolderIsNotTakenForEmpty(t *testing.T) {
	if rerunsAsNobody(t) {
		return
	}
	const (
		docs    = "mkdir docs; echo a >docs/a; git add docs; git commit -qm docs; echo mine >docs/draft"
		refusal = "the folder docs cannot be read"
	)
	for name, d := range map[string]delivery{
		"without search": {before: docs, work: "chmod 644 docs", refusal: refusal, show: "ls docs", want: "a draft"},
		"without any":    {before: docs, work: "chmod 0 docs", refusal: refusal, show: "ls docs", want: "a draft"},
		"a new one":      {work: "mkdir docs; touch docs/a; chmod 600 docs", refusal: refusal},
		"by a check":     {before: docs, work: editLine1, check: "chmod 0 docs", show: "ls docs", want: "a draft"},
		"installed":      {before: withPackages, work: addPackage + reinstall + "chmod 644 node_modules/b", refusal: "the folder node_modules/b cannot be read"},
		"ignored":        {work: editLine1 + "; mkdir -m 0 x.log", show: "head -1 f", want: "one"},
	} {
		onEachSystem(t, name, d.test)
	}

	t.Run("tracked, in the workspace", func(t *testing.T) {
		w := repository(t, workspace.Options{})
		sh(t, w.Dir(), docs+"; chmod 0 docs")
		defer sh(t, w.Dir(), "chmod 755 docs")
		c, err := change.Begin(t.Context(), w, change.Options{})
		must(t, err)
		defer c.Close()
		_, err = c.Checkout(t.Context())
		wantError(t, err, "docs: permission denied")
	})

	t.Run("opened by a live change", func(t *testing.T) {
		w := repository(t, workspace.Options{})
		sh(t, w.Dir(), "mkdir data; touch data/mine; chmod 0 data")
		c := system{T: t}.begin(w, change.Options{Live: true}, "chmod 755 data")
		must(t, c.Close())
		_, err := change.Undo(t.Context(), w, "", false)
		must(t, err)
		want(t, "after undo", sh(t, w.Dir(), "chmod 755 data; ls data"), "mine")
	})
}

func TestAClosedFolderOfTheUsersIsLeftAlone(t *testing.T) {
	if rerunsAsNobody(t) {
		return
	}
	const refusal = "the folder d/data is the user's and cannot be read"
	for name, test := range map[string]struct{ work, refusal string }{
		"other work":        {work: "true"},
		"cleaned away":      {work: "git clean -qfd"},
		"opened in passing": {work: "chmod -R go+rX d"},
		"written to":        {work: "touch d/data/new", refusal: refusal},
		"replaced":          {work: "rmdir d/data; touch d/data", refusal: refusal},
		"renamed":           {work: "mv d/data d/moved", refusal: refusal},
		"with its parent":   {work: "mv d e", refusal: refusal},
	} {
		onEachSystem(t, name, func(s system) {
			w := repository(s.T, workspace.Options{})
			sh(s, w.Dir(), "mkdir -p d/data; touch d/data/mine; chmod 0 d/data")
			c := s.begin(w, change.Options{}, editLine1+"; "+test.work)
			err := c.Deliver(s.Context())
			want(s.T, "the folder", sh(s, w.Dir(), "stat -c %a d/data; chmod 755 d/data; find d"), "0 d d/data d/data/mine")
			wantError(s.T, err, test.refusal)
		})
	}
}

func TestTheRestIsKeptBesideAnUnreadableFile(t *testing.T) {
	if rerunsAsNobody(t) {
		return
	}
	for name, test := range map[string]struct{ work, unreadable string }{
		"new ones":            {"touch a b; chmod 0 a b", "a, b"},
		"an old one":          {"chmod 0 g", "g"},
		"in a new repository": {"git init -q d; touch d/.git/index; chmod 0 d/.git/index", "d/.git/index"},
	} {
		onEachSystem(t, name, func(s system) {
			w := repository(s.T, workspace.Options{})
			c := s.begin(w, change.Options{}, editLine1+"; echo run >z; "+test.work)
			wantError(s.T, c.Deliver(s.Context()), test.unreadable+" cannot be read")
			must(s, c.Keep())
			must(s, c.Close())

			kept, err := change.Open(s.Context(), w, c.ID())
			must(s, err)
			defer kept.Close()
			must(s, kept.Deliver(s.Context()))
			want(s.T, "afterwards", sh(s, w.Dir(), "head -1 f; cat g z"), "one g run")
		})
	}
}

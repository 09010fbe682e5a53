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

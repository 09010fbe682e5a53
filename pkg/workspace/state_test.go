package workspace_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/workspace"
)

func historyOf(state string, w *workspace.Workspace) string {
	return filepath.Join(state, "workspaces", fmt.Sprintf("%.12x", sha256.Sum256([]byte(w.Dir()))))
}

func TestTheFirstFormatIsUndone(t *testing.T) {
	state := t.TempDir()
	w, err := workspace.Open(t.TempDir(), workspace.Options{StateDir: state})
	check(t, err)
	defer w.Close()
	check(t, os.CopyFS(historyOf(state, w), os.DirFS("../../testdata/formats/checkpoint-v1")))

	// The last run was killed after it had deleted everything.
	for _, step := range []struct{ id, show, want string }{
		{"", `cat f new a.log 'a "folder"/ü'`, "second new log in"},
		{"run_ended", "test -x f; test ! -e new; cat link", "first"},
	} {
		_, err := w.Undo(t.Context(), step.id, false)
		check(t, err)
		want(t, step.id, sh(t, w.Dir(), step.show), step.want)
	}
}

func TestADamagedHistoryWritesNothingWrong(t *testing.T) {
	for damage, refusal := range map[string]string{
		`for f in content/pack-*; do tr 1-5 x <$f >t; mv t $f; done`:                         "is damaged",
		`for f in records/*; do head -c -20 $f >t; mv t $f; done`:                            "is damaged",
		`for f in records/*; do : >$f; done`:                                                 "is damaged",
		`for f in records/*; do sed 's/"checkpoint":1/"checkpoint":2/' $f >t; mv t $f; done`: "upgrade agentctl",
	} {
		state := t.TempDir()
		w := repository(t, workspace.Options{StateDir: state})
		c := checkpoint(t, w, "run")
		sh(t, w.Dir(), "echo run >f")
		check(t, c.End(t.Context()))
		sh(t, historyOf(state, w), damage)
		if _, err := w.Undo(t.Context(), "", false); !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("%s: %v", damage, err)
		}
		want(t, damage, sh(t, w.Dir(), "cat f; git status -s"), "run M f")
	}
}

func TestALostPackIsNotReliedOn(t *testing.T) {
	state := t.TempDir()
	first := repository(t, workspace.Options{StateDir: state})
	check(t, checkpoint(t, first, "first").End(t.Context()))
	sh(t, historyOf(state, first), "for f in content/pack-*; do : >$f; done")

	w, err := workspace.Open(first.Dir(), workspace.Options{StateDir: state})
	check(t, err)
	defer w.Close()
	c := checkpoint(t, w, "second")
	content, err := c.ReadFile("g")
	check(t, err)
	check(t, c.End(t.Context()))
	want(t, "g", string(content), "g\n")
}

func TestWhatIsTooLargeIsRefused(t *testing.T) {
	w := repository(t, workspace.Options{})
	sh(t, w.Dir(), "dd if=/dev/null of=deps/data bs=1024 seek=11534336")
	check(t, checkpoint(t, w, "ignored").End(t.Context()))
	_, noCopy := w.Copy(t.Context())
	sh(t, w.Dir(), "mv deps/data .")
	_, noCheckpoint := w.Checkpoint(t.Context(), workspace.CheckpointOptions{})
	for _, err := range []error{noCopy, noCheckpoint} {
		if !strings.Contains(fmt.Sprint(err), "11.0 GiB, and the limit is 10") {
			t.Errorf("got %v", err)
		}
	}
}

func TestACopyIsWhatPythonImports(t *testing.T) {
	w := repository(t, workspace.Options{})
	sh(t, w.Dir(), `site=.venv/lib/python3.11/site-packages; mkdir -p $site .venv/bin; touch .venv/pyvenv.cfg
		printf '%s\n' "$PWD/src" /elsewhere >$site/a.pth; echo "MAPPING = {'b': '$PWD/lib/b'}" >$site/__editable___b_finder.py
		echo "#!$PWD/.venv/bin/python" >.venv/bin/pytest`)
	t.Setenv("PYTHONPATH", "")
	c := privateCopy(t, w, "cp .venv/bin/pytest .venv/bin/new")
	dir := c.Workspace.Dir()
	pairs := c.Workspace.Environment([]string{"PATH=" + w.Dir() + "/.venv/bin:/bin", "LOG=" + w.Dir() + "/log"})
	want(t, "variables", strings.Join(pairs, " "), fmt.Sprintf("PATH=%s/.venv/bin:/bin LOG=%s/log PYTHONPATH=%[1]s/lib:%[1]s/src", dir, w.Dir()))
	want(t, "in the copy", sh(t, dir, "cat .venv/bin/pytest"), "#!"+dir+"/.venv/bin/python")

	_, err := c.Deliver(t.Context(), workspace.Delivery{RunID: "run"})
	check(t, err)
	want(t, "delivered", sh(t, w.Dir(), "cat .venv/bin/new"), "#!"+w.Dir()+"/.venv/bin/python")
}

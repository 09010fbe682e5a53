package runs

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"agentctl/pkg/internal/tooltest"
)

const (
	running   = `{"status":"running"}`
	completed = `{"status":"completed"}`
)

func create(t *testing.T, state, id string, started time.Time) *Writer {
	t.Helper()
	w, err := Create(state, state, id, started, Result(running))
	tooltest.Must(t, err)
	return w
}

func TestStartOfAnIDMustBeUnique(t *testing.T) {
	state := t.TempDir()
	for _, id := range []string{"run_ab1", "run_ab2"} {
		tooltest.Must(t, create(t, state, id, time.Now()).Close(Result(completed)))
	}
	if _, err := Find(state, "", "ab"); err == nil || !strings.Contains(err.Error(), "give more") {
		t.Errorf("ab: got %v", err)
	}
	if _, err := Find(state, "", "run_"); !errors.Is(err, ErrNotFound) {
		t.Errorf("run_: got %v", err)
	}
	if found, err := Find(state, "", "ab1"); found.ID != "run_ab1" {
		t.Errorf("ab1: got %q, %v", found.ID, err)
	}
}

func TestOldRunsExpireUnlessUnderWay(t *testing.T) {
	state, longAgo := t.TempDir(), time.Now().AddDate(0, -1, 0)
	create(t, state, "run_killed", longAgo).release()
	defer create(t, state, "run_busy", longAgo).release()
	tooltest.Must(t, create(t, state, "run_new", time.Now()).Close(Result(completed)))
	left, err := List(state, "")
	if err != nil || len(left) != 2 || left[0].ID != "run_new" || left[1].ID != "run_busy" {
		t.Errorf("got %v, %v", left, err)
	}
}

func TestLaterVersionAsksForAnUpgrade(t *testing.T) {
	w := create(t, t.TempDir(), "run_a", time.Now())
	w.release()
	tooltest.Must(t, os.WriteFile(w.run.path(resultFile), []byte(`{"format":"agentctl-run","version":2}`+"\n"), 0o600))
	if _, err := w.run.Result(); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func FuzzTornResultIsPassedOver(f *testing.F) {
	f.Add(`{"status":"compl`)
	f.Add("\x00\x00\n{")
	f.Fuzz(func(t *testing.T, end string) {
		result, err := parseResult([]byte(`{"format":"agentctl-run","version":1}` + "\n" + running + "\n" + end))
		if !strings.Contains(end, "\n") && string(result) != running || err == nil && result.Status() == "" {
			t.Errorf("got %q, %v", result, err)
		}
	})
}

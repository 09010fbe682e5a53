//go:build unix

package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentctl/pkg/workspace"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openEmpty(t testing.TB) *workspace.Workspace {
	w, err := workspace.Open(t.TempDir(), workspace.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, w.Close()) })
	return w
}

func TestAttachRetriesAFailureAndReleasesInReverse(t *testing.T) {
	var w workspace.Workspace
	var released []string
	attach := func(key, value string, failure error) string {
		got, _ := workspace.Attach(&w, key, func() (string, func() error, error) {
			release := func() error {
				released = append(released, value)
				return nil
			}
			return value, release, failure
		})
		return got
	}
	attach("a", "failed", errors.New("no"))
	attach("a", "first", nil)
	attach("b", "second", nil)
	if got := attach("a", "again", nil); got != "first" {
		t.Errorf("got %s", got)
	}
	check(t, w.Close())
	if !slices.Equal(released, []string{"second", "first"}) {
		t.Errorf("released %v", released)
	}
}

func TestWorkInsideATurnDoesNotWaitForIt(t *testing.T) {
	var w workspace.Workspace
	turn, unlock, err := w.Lock(t.Context(), workspace.Write)
	check(t, err)
	defer unlock()
	_, unlockInner, err := w.Lock(turn, workspace.Write)
	check(t, err)
	unlockInner()
}

func TestJobsCanStartAgainAfterAStop(t *testing.T) {
	var w workspace.Workspace
	for range 2 {
		started := make(chan error)
		ended := false
		w.Go(func(ctx context.Context) {
			started <- ctx.Err()
			<-ctx.Done()
			ended = true
		})
		check(t, <-started)
		w.StopJobs()
		if !ended {
			t.Fatal("StopJobs did not wait")
		}
	}
}

// FuzzLocate holds that a located path is inside the workspace, and is no link.
func FuzzLocate(f *testing.F) {
	w := openEmpty(f)
	check(f, w.Root().Mkdir("dir", 0o755))
	links := map[string]string{"in": "dir", "out": "..", "loop": "loop", "dir/up": "..", "dangling": "dir/new", "whole": w.Dir()}
	for name, target := range links {
		check(f, os.Symlink(target, filepath.Join(w.Dir(), name)))
		f.Add(name + "/x")
		f.Add("in/up/" + name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		located, err := w.Locate(name)
		if err != nil {
			return
		}
		if !filepath.IsLocal(located.Real) {
			t.Fatalf("%q is at %q", name, located.Real)
		}
		for at := located.Real; at != "."; at = filepath.Dir(at) {
			if _, err := os.Readlink(filepath.Join(w.Dir(), at)); err == nil {
				t.Errorf("%q is at %q, and %q is a link", name, located.Real, at)
			}
		}
	})
}

//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"agentctl/pkg/agent"
)

func wantSame[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func eachSeed(t *testing.T, count uint64, test func(*testing.T, *checkout, string)) {
	t.Run("seed", func(t *testing.T) {
		for seed := range count {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				test(t, newCheckout(t, seed), []string{"live", "on-success"}[seed/uint64(len(layouts))%2])
			})
		}
	})
}

func TestUndoAndPatch(t *testing.T) { eachSeed(t, 12, undoAndPatch) }

// undoAndPatch holds that undo gives back the same bytes and git state, and that the patch leads from those to the new ones.
func undoAndPatch(t *testing.T, c *checkout, apply string) {
	// In a subfolder, git's commands reach files outside the workspace.
	script := c.edits(15, c.layout != "subfolder")
	if c.layout == "subfolder" {
		script += "\ngit add -A .; git commit -qm run ."
	}
	if c.random.IntN(4) == 0 && apply == "live" {
		script += "\nrm -rf .git"
	}
	patch := filepath.Join(t.TempDir(), "patch")
	files, state, old := c.files(c.base, false), c.gitState(), c.files(c.dir, true)

	run := c.command(script, "run", "--tools=shell", "--format=json", "--apply="+apply, "--patch="+patch, "go")
	printed, _ := run.Output()
	var result agent.Result
	if check(t, json.Unmarshal(printed, &result)); result.Status != agent.StatusCompleted && result.Code != agent.CodeProtect {
		t.Fatalf("%s: %s", printed, &run.stderr)
	}
	changed := c.files(c.dir, true)
	c.agentctl("", "undo")
	wantSame(t, c.layout+": files after undo", files, c.files(c.base, false))
	wantSame(t, c.layout+": git after undo", state, c.gitState())

	listed := map[string]bool{}
	for _, change := range result.Changes {
		listed[change.Path] = true
	}
	want := maps.Clone(changed)
	for _, side := range []map[string]string{old, changed} {
		for name := range side {
			isListed := listed[strings.ToValidUTF8(name, "\uFFFD")]
			mayBeIgnored := strings.Contains(name, ".log") || strings.Contains(name, ".env") || filepath.Base(name) == ".git"
			if old[name] != changed[name] && !isListed && !mayBeIgnored {
				t.Errorf("%q is not among the changes", name)
			}
			if mayBeIgnored && !isListed {
				delete(want, name)
			}
		}
	}
	// A patch knows nothing of folders, nor of what git ignores.
	plain := filepath.Join(t.TempDir(), strings.TrimPrefix(c.dir, c.top))
	c.sh(c.dir, fmt.Sprintf("mkdir -p %s; cp -a . %[1]s; cd %[1]s; chmod -R u+w .; find . -name .git -prune -exec rm -rf {} +", quoted(plain)))
	for name := range old {
		if _, stays := want[name]; !stays && !listed[strings.ToValidUTF8(name, "\uFFFD")] {
			_ = os.Remove(filepath.Join(plain, name))
		}
	}
	c.sh(plain, "find . -mindepth 1 -type d -empty -delete")
	c.sh(strings.TrimSuffix(plain, strings.TrimPrefix(c.dir, c.top)), "git apply --allow-empty "+quoted(patch)+"; mkdir -p "+quoted(plain))
	wantSame(t, c.layout+": files after the patch", want, c.files(plain, true))
}

func TestKillLosesNothing(t *testing.T) { killAtRandom(t, 12) }

// killAtRandom kills runs at any moment, and half of those with a private copy while they deliver.
func killAtRandom(t *testing.T, seeds uint64) (halfDelivered int32) {
	const many = 100
	var count atomic.Int32
	eachSeed(t, seeds, func(t *testing.T, c *checkout, apply string) {
		c.sh(c.dir, fmt.Sprintf("mkdir many; for i in $(seq %d); do echo mine >many/$i; done", many))
		script := fmt.Sprintf("%s\nfor i in $(seq %d); do echo theirs >many/$i; done\ngit add -A .; git commit -qm run .", c.edits(10, false), many)
		files, state := c.files(c.base, false), c.gitState()
		args := []string{"run", "--tools=shell", "--apply=" + apply, "go"}

		started := time.Now()
		c.agentctl(script, args...)
		delay := time.Duration(c.random.Float64() * float64(time.Since(started)))
		c.agentctl("", "undo")

		cmd := c.command("echo $$ >"+quoted(c.base+".pid")+"\n"+script, args...)
		_ = os.Remove(c.base + ".pid")
		cmd.Stderr = nil // so that Wait need not wait for the shell
		check(t, cmd.Start())
		isDelivered := func(name string) bool {
			content, _ := os.ReadFile(filepath.Join(c.dir, "many", name))
			return string(content) == "theirs\n"
		}
		if apply != "live" && c.random.IntN(2) == 0 {
			for delay = 0; !isDelivered("1") && time.Since(started) < time.Minute; {
				time.Sleep(100 * time.Microsecond)
			}
		}
		time.Sleep(delay)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if apply != "live" && isDelivered("1") && !isDelivered("99") {
			count.Add(1)
		}
		awaitQuiet(c)

		c.agentctl("", "undo")
		wantSame(t, c.layout+": files after undo", files, c.files(c.base, false))
		wantSame(t, c.layout+": git after undo", state, c.gitState())
	})
	return count.Load()
}

// awaitQuiet waits for the shell, which without the sandbox outlives a kill, and for git.
func awaitQuiet(c *checkout) {
	time.Sleep(200 * time.Millisecond)
	var shell int
	text, _ := os.ReadFile(c.base + ".pid")
	if _, err := fmt.Sscan(string(text), &shell); err == nil {
		for deadline := time.Now().Add(2 * time.Second); syscall.Kill(shell, 0) == nil && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

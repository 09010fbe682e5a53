//go:build unix

package workspace_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"agentctl/pkg/workspace"
)

// largeCheckout has 20,000 tracked files and 50,000 ignored ones, of 4 KB on average.
func largeCheckout(b *testing.B) string {
	dir := b.TempDir()
	for top, count := range map[string]int{"src": 20_000, "node_modules": 50_000} {
		for i := range count {
			path := filepath.Join(dir, top, fmt.Sprint(i/400), fmt.Sprint(i/20), fmt.Sprint(i, ".js"))
			if i%20 == 0 {
				check(b, os.MkdirAll(filepath.Dir(path), 0o755))
			}
			check(b, os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintf("// line of %8d\n", i), 1+i%400)), 0o644))
		}
	}
	sh(b, dir, "echo node_modules/ >.gitignore; git init -q; git add -A; git -c gc.auto=0 commit -qm first; git gc -q; sleep 1; git status")
	return dir
}

// A cost is the time on the clock, and that of the processors, children included.
type cost [2]time.Duration

func timed(work func()) cost {
	used := func() time.Duration {
		var own, children syscall.Rusage
		_, _ = syscall.Getrusage(syscall.RUSAGE_SELF, &own), syscall.Getrusage(syscall.RUSAGE_CHILDREN, &children)
		return time.Duration(own.Utime.Nano() + own.Stime.Nano() + children.Utime.Nano() + children.Stime.Nano())
	}
	started, before := time.Now(), used()
	work()
	return cost{time.Since(started), used() - before}
}

func median(costs []cost, kind int) float64 {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a[kind], b[kind]) })
	return float64(costs[len(costs)/2][kind])
}

// BenchmarkLargeCheckout times each thing in turn with what it is held against, and reports the ratio of their medians.
func BenchmarkLargeCheckout(b *testing.B) {
	dir, state := largeCheckout(b), b.TempDir()
	command := func(args ...string) func(*testing.B) cost {
		return func(b *testing.B) cost {
			to := filepath.Join(b.TempDir(), "to")
			defer os.RemoveAll(to)
			cmd := exec.Command(args[0], args[1:]...)
			if cmd.Dir = dir; args[len(args)-1] == "TO" {
				cmd.Args[len(args)-1] = to
			}
			return timed(func() { check(b, cmd.Run()) })
		}
	}
	open := func(b *testing.B, state string) *workspace.Workspace {
		w, err := workspace.Open(dir, workspace.Options{StateDir: state})
		check(b, err)
		return w
	}
	checkpoint := func(state string) func(*testing.B) cost {
		return func(b *testing.B) cost {
			w := open(b, state)
			defer w.Close()
			return timed(func() {
				c, err := w.Checkpoint(b.Context(), workspace.CheckpointOptions{RunID: "run"})
				check(b, err)
				check(b, os.WriteFile(filepath.Join(dir, "new"), fmt.Append(nil, time.Now()), 0o644))
				check(b, c.End(b.Context()))
			})
		}
	}
	copyOf := func(b *testing.B, w *workspace.Workspace) cost {
		return timed(func() {
			c, err := w.Copy(b.Context())
			check(b, err)
			check(b, c.Close())
		})
	}
	newCopy := func(b *testing.B) cost {
		w := open(b, state)
		defer w.Close()
		return copyOf(b, w)
	}
	walk := func(b *testing.B) cost {
		return timed(func() {
			check(b, filepath.Walk(dir, func(_ string, _ fs.FileInfo, err error) error { return err }))
		})
	}
	compare := func(name string, ours, theirs func(*testing.B) cost) {
		b.Run(name, func(b *testing.B) {
			var times [2][]cost
			for b.Loop() {
				times[0], times[1] = append(times[0], ours(b)), append(times[1], theirs(b))
			}
			b.ReportMetric(median(times[0], 0), "ns/op")
			b.ReportMetric(median(times[0], 1), "cpu-ns/op")
			b.ReportMetric(median(times[0], 0)/median(times[1], 0), "ratio")
			b.ReportMetric(median(times[0], 1)/median(times[1], 1), "cpu-ratio")
		})
	}

	compare("first checkpoint to git status", checkpoint(""), command("git", "status"))
	checkpoint(state)(b)
	compare("later checkpoint to git status", checkpoint(state), command("git", "status"))
	compare("new copy to cp -a", newCopy, command("cp", "-a", ".", "TO"))
	w := open(b, state)
	defer w.Close()
	first := sync.OnceFunc(func() { copyOf(b, w) })
	compare("reused copy to a walk", func(b *testing.B) cost { first(); return copyOf(b, w) }, walk)
}

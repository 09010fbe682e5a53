//go:build unix

package change_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentctl/pkg/change"
	"agentctl/pkg/check"
	"agentctl/pkg/tools/shell"
	"agentctl/pkg/workspace"
)

// largeRepository has 20,000 tracked files and 50,000 ignored ones.
func largeRepository(b *testing.B) string {
	dir := b.TempDir()
	write := func(name string, i int) {
		path := filepath.Join(dir, name)
		must(b, os.MkdirAll(filepath.Dir(path), 0o755))
		must(b, os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintln("line", i), 200)), 0o644))
	}
	for i := range 20_000 {
		write(fmt.Sprintf("src/d%d/e%d/f%d.txt", i/2000, i/25, i), i)
	}
	for i := range 50_000 {
		write(fmt.Sprintf("node_modules/p%d/l%d/f%d.js", i/100, i/20, i), i)
	}
	sh(b, dir, "echo node_modules >.gitignore; git init -q; git add -A; git -c gc.auto=0 commit -qm first; git gc -q")
	return dir
}

func processorTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func measure(b *testing.B, work func()) {
	sh(b, ".", "sync")
	before := processorTime(b)
	for b.Loop() {
		work()
	}
	b.ReportMetric((processorTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
}

// BenchmarkChange times one edit under a trivial check, from opening the workspace to closing it.
func BenchmarkChange(b *testing.B) {
	dir := largeRepository(b)
	fresh := b.TempDir // which is removed last, since a removal slows the next copy
	b.Run("cp -a", func(b *testing.B) {
		measure(b, func() { sh(b, dir, "cp -a . "+fresh()) })
	})
	for _, mounted := range []bool{true, false} {
		edits := 0
		edit := func(b *testing.B, state string) {
			w, err := workspace.Open(dir, workspace.Options{StateDir: state})
			must(b, err)
			trivial := check.Options{Shell: shell.New(shell.Options{Unconfined: !mounted})}.Command("true")
			c, err := change.Begin(b.Context(), w, change.Options{Mounted: mounted, Checks: []change.Check{trivial}})
			must(b, err)
			private, err := c.Checkout(b.Context())
			must(b, err)
			edits++
			must(b, private.Root().WriteFile("a", fmt.Append(nil, mounted, edits), 0o644))
			must(b, c.Deliver(b.Context()))
			must(b, c.Close())
			must(b, w.Close())
		}
		b.Run(fmt.Sprint("first/mounted=", mounted), func(b *testing.B) {
			measure(b, func() { edit(b, fresh()) })
		})
		b.Run(fmt.Sprint("later/mounted=", mounted), func(b *testing.B) {
			state := fresh()
			edit(b, state)
			measure(b, func() { edit(b, state) })
		})
	}
}

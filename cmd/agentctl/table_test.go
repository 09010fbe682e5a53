//go:build linux

package main

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"agentctl/internal/batch"
)

func TestTableResumesAfterAKill(t *testing.T) { killAndResumeTable(t, 200) }

// BenchmarkTable has the memory of a resumed batch, which is the most that one takes.
func BenchmarkTable(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(killAndResumeTable(b, 200_000), "peak-MiB")
	}
}

// killAndResumeTable kills a batch near its end, runs it again, and wants each row once.
func killAndResumeTable(t testing.TB, rows int) (peakMiB float64) {
	table := []byte("id,text\n")
	for id := range rows {
		table = fmt.Appendf(table, "t%d,\"The printer, again\nPlease help\"\n", id)
	}
	tasks, store := filepath.Join(t.TempDir(), "tasks.csv"), filepath.Join(t.TempDir(), "results")
	check(t, os.WriteFile(tasks, table, 0o600))

	var calls atomic.Int64
	var peak atomic.Value
	var printed strings.Builder
	run := func() (exitCode int) {
		started := make(chan struct{})
		var cmd *exec.Cmd
		cmd = commandWithProvider(t, func(w http.ResponseWriter) {
			<-started
			switch int(calls.Add(1)) {
			case rows * 9 / 10:
				_ = cmd.Process.Kill() // its exit code is checked
			case rows:
				peak.Store(peakMemory(cmd))
			}
			sendChunk(w, "hardware")
		}, "batch", "--template", "Label: {{text}}", "--format=csv", "-o", store, tasks)
		printed.Reset()
		cmd.Stdout = &printed
		check(t, cmd.Start())
		close(started)
		_ = cmd.Wait() // the exit code tells
		return cmd.ProcessState.ExitCode()
	}
	if first, second := run(), run(); first != -1 || second != 0 {
		t.Fatalf("the exit codes are %d and %d", first, second)
	}

	report, err := csv.NewReader(strings.NewReader(printed.String())).ReadAll()
	check(t, err)
	stored, err := os.ReadFile(store)
	check(t, err)
	times := map[string]int{}
	for line := range strings.Lines(string(stored)) {
		times[gjson.Get(line, "id").Str]++
	}
	if len(report) != rows+1 || len(times) != rows || int(calls.Load()) > rows+batch.DefaultJobs {
		t.Fatalf("%d rows printed and %d ids stored, after %d calls", len(report)-1, len(times), calls.Load())
	}
	for i, row := range report[1:] {
		if id := fmt.Sprint("t", i); row[0] != id || row[3] != "hardware" || times[id] != 1 {
			t.Fatalf("row %d is %q, and stored %d times", i, row, times[id])
		}
	}
	return peak.Load().(float64)
}

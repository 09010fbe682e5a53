//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentctl/internal/providertest"
)

func TestBatchResumesAfterASignal(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			provider := providertest.Start("say one\nhang half\nsay later")
			t.Cleanup(provider.Close)
			store := filepath.Join(t.TempDir(), "results")

			first := newChild(t, provider.Env(), "batch", "-j1", "--stream", "-o", store)
			stdin, err := first.StdinPipe() // stays open, so a read is blocked too
			check(t, err)
			fmt.Fprint(stdin, "a\nb\n")
			first.start().await(`"half"`)
			check(t, first.Process.Signal(signal))
			if signal == syscall.SIGKILL {
				first.wantExit(code)
			} else {
				first.finish(code)
			}

			second := newChild(t, provider.Env(), "batch", "--keep-order", "-o", store)
			second.Stdin = strings.NewReader("a\nb\n")
			printed := second.start().finish(0)
			stored, err := os.ReadFile(store)
			check(t, err)
			got := gjson.Get(printed, "..#.[id,output]").Raw
			if got != `[[1,"one"],[2,"later"]]` || printed != string(stored) || len(provider.Requests()) != 3 {
				t.Errorf("after %d requests, printed:\n%sstored:\n%s", len(provider.Requests()), printed, stored)
			}
		})
	}
}

func TestInterruptedRunsCountTowardsTheBudget(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			folder := t.TempDir()
			batch := func(provider *providertest.Server) *child {
				t.Cleanup(provider.Close)
				// Each reply costs a dollar.
				c := newChild(t, provider.Env(), "batch", "--stream", "--price", "0,100000", "--max-tokens", "10", "--budget", "3.5", "-o", folder)
				c.Stdin = strings.NewReader("a\n")
				return c.start()
			}
			const step = `call calculator {"expression":"1+1"}` + "\n"
			first := batch(providertest.Start(step + step + "hang half"))
			first.await(`"half"`)
			check(t, first.Process.Signal(signal))
			if signal == syscall.SIGKILL {
				first.wantExit(-1)
			} else {
				first.finish(143)
			}

			provider := providertest.Start(step + "say done")
			batch(provider).finish(3)
			batch(provider).finish(3)
			stored, err := os.ReadFile(filepath.Join(folder, "shard-0-of-1.ndjson"))
			check(t, err)
			files, err := os.ReadDir(folder)
			check(t, err)
			if len(provider.Requests()) != 1 || len(files) != 1 || strings.Count(string(stored), `"cancelled"`) != 1 {
				t.Errorf("%d more requests left %v with:\n%s", len(provider.Requests()), files, stored)
			}
		})
	}
}

func TestAFailedTryOutlastsAnInterruption(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		provider := providertest.Start("say no\nhang half\nsay yes")
		t.Cleanup(provider.Close)
		store := filepath.Join(t.TempDir(), "results")
		batch := func() *child {
			c := newChild(t, provider.Env(), "batch", "--stream", "--assert", "grep -q yes", "--escalate", "strong", "-o", store)
			c.Stdin = strings.NewReader("a\n")
			return c.start()
		}
		first := batch()
		first.await(`"half"`)
		check(t, first.Process.Signal(signal))
		if signal == syscall.SIGKILL {
			first.wantExit(-1)
		} else {
			first.finish(143)
		}
		batch().finish(0)
		if model := gjson.Get(provider.Requests()[2].Body, "model").Str; model != "strong" {
			t.Errorf("after %s, the batch went on with %s", signal, model)
		}
	}
}

func TestBlockedStderrCannotHoldABatch(t *testing.T) {
	unread, stderr, err := os.Pipe()
	check(t, err)
	defer unread.Close()
	defer stderr.Close()
	check(t, stderr.SetWriteDeadline(time.Now().Add(50*time.Millisecond)))
	_, _ = stderr.Write(make([]byte, 1<<20)) // until the pipe is full

	c := newChild(t, scripted(t, "say one"), "batch", "--stream", "-j", "1000")
	c.Stdin, c.Stderr = strings.NewReader(strings.Repeat("{bad\n", 999)+"good\n"), stderr
	c.start().await(`"one"`)
	check(t, c.Process.Signal(syscall.SIGTERM))
	c.finish(143) // a second for each complaint would outlast the test
}

func TestBatchStopsWhenStdoutCloses(t *testing.T) {
	c := newChild(t, scripted(t, "say one", "hang half"), "batch", "-j1")
	c.Stdin = strings.NewReader("a\nb\nc\n")
	c.start().await(`"one"`)
	check(t, c.pipe.Close())
	if c.wantExit(141); c.stderr.Len() > 0 {
		t.Errorf("stderr = %q, want silence", &c.stderr)
	}
}

func BenchmarkBatch(b *testing.B) {
	for _, tasks := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(tasks), func(b *testing.B) {
			for b.Loop() {
				benchmarkBatch(b, tasks)
			}
		})
	}
}

func benchmarkBatch(b *testing.B, tasks int) {
	cmd := commandWithProvider(b, func(w http.ResponseWriter) { sendChunk(w, "Paris") }, "batch")
	stdin, _ := cmd.StdinPipe() // these fail only after Start
	stdout, _ := cmd.StdoutPipe()
	started := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	go io.WriteString(stdin, strings.Repeat("What is the capital of France?\n", tasks)) //nolint:errcheck // results would be missing

	results := bufio.NewScanner(stdout)
	for range tasks {
		if !results.Scan() || !strings.Contains(results.Text(), `"output":"Paris"`) {
			b.Fatalf("got %q", results.Text())
		}
	}
	b.ReportMetric(float64(tasks)/time.Since(started).Seconds(), "tasks/s")
	reportPeakMemory(b, cmd)
	stdin.Close()
	if err := cmd.Wait(); err != nil {
		b.Fatal(err)
	}
}

// commandWithProvider returns an agentctl whose model answers with the chunks of
// answer. Unlike providertest, it keeps no requests and may take its time.
func commandWithProvider(b testing.TB, answer func(http.ResponseWriter), args ...string) *exec.Cmd {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		answer(w)
		fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	b.Cleanup(provider.Close)
	cmd := exec.CommandContext(b.Context(), "agentctl", args...)
	cmd.Env = slices.Concat(isolation, []string{"AGENTCTL_MODEL=openai/m", "AGENTCTL_BASE_URL=" + provider.URL})
	return cmd
}

func sendChunk(w io.Writer, token string) {
	fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%q}}]}`+"\n\n", token)
}

func reportPeakMemory(b *testing.B, cmd *exec.Cmd) {
	if mib := peakMemory(cmd); mib > 0 {
		b.ReportMetric(mib, "peak-MiB")
	}
}

// peakMemory asks Linux while cmd runs: the figure that Wait gives would
// include the memory of this process.
func peakMemory(cmd *exec.Cmd) (mib float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, field, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(field, &kib) // elsewhere it stays 0
	return kib / 1024
}

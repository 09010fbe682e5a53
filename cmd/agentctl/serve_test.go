//go:build unix

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"agentctl/pkg/agent/eventtest"
)

// A service is a running `agentctl serve`.
type service struct{ url, token string }

func startService(t testing.TB, cmd *exec.Cmd) (s service) {
	cmd.Args, cmd.Stderr = append(cmd.Args, "--listen=127.0.0.1:0"), nil
	stderr, err := cmd.StderrPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stderr)
	for s.url == "" {
		if !lines.Scan() {
			t.Fatal("the server did not say where it listens")
		}
		_, _ = fmt.Sscanf(lines.Text(), "agentctl: token: %s", &s.token)
		_, _ = fmt.Sscanf(lines.Text(), "agentctl: listening on %s", &s.url)
	}
	go io.Copy(io.Discard, stderr) //nolint:errcheck // it ends with the server
	return s
}

func (s service) post(accept string) (*http.Response, error) {
	request, err := http.NewRequest(http.MethodPost, s.url+"/runs", strings.NewReader(`{"task":"task"}`))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Accept": {accept}}
	return http.DefaultClient.Do(request)
}

func TestServeStopsGracefully(t *testing.T) {
	c := newChild(t, scripted(t, "hang half"), "serve", "--log=log")
	response, err := startService(t, c.Cmd).post("application/x-ndjson")
	check(t, err)
	defer response.Body.Close()
	c.stdout = bufio.NewReader(response.Body)
	c.await(`"half"`)
	check(t, c.Process.Signal(syscall.SIGTERM))

	stream := c.finish(0)
	log, err := os.ReadFile(filepath.Join(c.Dir, "log"))
	check(t, errors.Join(err, eventtest.Check(log)))
	if !strings.Contains(stream, `"code":"signal"`) || stream != string(log) {
		t.Errorf("sent:\n%slogged:\n%s", stream, log)
	}
}

func TestServeKeepsItsBudgetAndAGivenToken(t *testing.T) {
	c := newChild(t, append(scripted(t, "say one"), "AGENTCTL_TOKEN=given"), "serve", "--price=10000,0", "--budget=1.5")
	s := startService(t, c.Cmd)
	if s.token != "" {
		t.Error("the given token was printed")
	}
	s.token = "given"
	for _, want := range []int{http.StatusOK, http.StatusOK, http.StatusPaymentRequired} {
		response, err := s.post("application/json")
		check(t, err)
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("got %s, want %d", response.Status, want)
		}
	}
	check(t, c.Process.Signal(syscall.SIGINT))
	c.wantExit(0)
}

const (
	tokenEvery      = 50 * time.Millisecond
	tokensPerStream = 400
	// Streams open over rampUp. Delays count from settled until the first ends.
	rampUp  = 5 * time.Second
	settled = rampUp + time.Second
)

// BenchmarkServe times each token from the provider's write to the client's
// read. The provider and the clients share the machine with the server, so the
// case "direct" shows how much of the delay is theirs.
func BenchmarkServe(b *testing.B) {
	for _, streams := range []int{500, 2000} {
		for _, path := range []string{"direct", "served"} {
			b.Run(fmt.Sprintf("%d/%s", streams, path), func(b *testing.B) {
				for b.Loop() {
					benchmarkServe(b, streams, path == "direct")
				}
			})
		}
	}
}

func benchmarkServe(b *testing.B, streams int, direct bool) {
	epoch := time.Now()
	cmd := commandWithProvider(b, func(w http.ResponseWriter) {
		start := time.Now()
		for n := range tokensPerStream {
			time.Sleep(time.Until(start.Add(time.Duration(n) * tokenEvery)))
			sendChunk(w, fmt.Sprintf("<%d@%d>", n, time.Since(epoch)))
			w.(http.Flusher).Flush()
		}
	}, "serve", fmt.Sprint("--max-runs=", streams))
	var s service
	if direct {
		_, s.url, _ = strings.Cut(cmd.Env[len(cmd.Env)-1], "=")
	} else {
		s = startService(b, cmd)
		defer func() {
			reportPeakMemory(b, cmd)
			if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
				b.Error(err)
			}
			cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			b.ReportMetric(float64(cpu.Microseconds())/float64(streams*tokensPerStream), "cpu-µs/token")
		}()
	}

	delays := make([][]time.Duration, streams)
	var clients errgroup.Group
	for i := range streams {
		clients.Go(func() (err error) {
			time.Sleep(rampUp * time.Duration(i) / time.Duration(streams))
			delays[i], err = timeTokens(s, epoch)
			return err
		})
	}
	if err := clients.Wait(); err != nil {
		b.Fatal(err)
	}
	all := slices.Sorted(slices.Values(slices.Concat(delays...)))
	b.ReportMetric(all[len(all)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "p99-ms")
}

// timeTokens reads one stream, and fails if a token is lost or out of order.
func timeTokens(s service, epoch time.Time) (delays []time.Duration, err error) {
	response, err := s.post("text/event-stream")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	delays = make([]time.Duration, 0, tokensPerStream)
	lines, next := bufio.NewScanner(response.Body), 0
	for lines.Scan() {
		_, token, found := bytes.Cut(lines.Bytes(), []byte(`"<`))
		if !found || next == tokensPerStream { // done has them all again
			continue
		}
		number, stamp, _ := strings.Cut(string(token[:bytes.IndexByte(token, '>')]), "@")
		if number != strconv.Itoa(next) {
			return nil, fmt.Errorf("token %s came in place of %d", number, next)
		}
		next++
		nanoseconds, _ := strconv.ParseInt(stamp, 10, 64)
		if sent := time.Duration(nanoseconds); sent > settled && sent < tokensPerStream*tokenEvery {
			delays = append(delays, time.Since(epoch)-sent)
		}
	}
	if next != tokensPerStream {
		return nil, errors.Join(fmt.Errorf("%s after %d tokens", response.Status, next), lines.Err())
	}
	return delays, nil
}

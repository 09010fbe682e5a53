//go:build linux

package main

import (
	"bufio"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// A secureProvider speaks HTTP/2 over TLS. It asks for two tool calls, then answers.
type secureProvider struct {
	*httptest.Server
	env         []string
	connections atomic.Int64
	connected   chan struct{} // gets a value once a connection is ready
}

func startSecureProvider(t testing.TB, answer func(http.ResponseWriter)) *secureProvider {
	p := &secureProvider{connected: make(chan struct{}, 1)}
	p.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.ProtoMajor != 2 {
			http.Error(w, "not HTTP/2", http.StatusBadRequest)
		} else if step := strings.Count(string(body), `"role":"tool"`); step < 2 {
			_, _ = w.Write(callReply(step, "calculator", `{"expression":"1"}`))
		} else {
			answer(w)
			_, _ = w.Write(chatReply("stop", nil))
		}
	}))
	p.EnableHTTP2 = true
	p.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			p.connections.Add(1)
		case http.StateIdle:
			select {
			case p.connected <- struct{}{}:
			default:
			}
		}
	}
	p.StartTLS()
	t.Cleanup(p.Close)

	authority := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw}), 0o600))
	p.env = []string{"SSL_CERT_FILE=" + authority, "AGENTCTL_MODEL=openai/m", "AGENTCTL_TOOLS=calculator"}
	return p
}

func TestOneConnectionOpensWhileStdinIsRead(t *testing.T) {
	provider := startSecureProvider(t, func(w http.ResponseWriter) { sendChunk(w, "ok") })
	c := newChild(t, provider.env, "run", "--base-url", provider.URL, "task")
	stdin, err := c.StdinPipe()
	check(t, err)
	c.start()
	<-provider.connected
	check(t, stdin.Close())
	if c.finish(0); provider.connections.Load() != 1 {
		t.Errorf("three steps took %d connections", provider.connections.Load())
	}
}

const roundTrip = 50 * time.Millisecond

// BenchmarkDistantProvider times a run of three steps from the end of stdin,
// which is either there at once or takes a while, as from `git diff`.
func BenchmarkDistantProvider(b *testing.B) {
	program := buildRelease(b)
	provider := startSecureProvider(b, func(w http.ResponseWriter) { sendChunk(w, "ok") })
	url := "https://" + delayed(b, provider.Listener.Addr().String())
	for _, wait := range []time.Duration{0, 300 * time.Millisecond} {
		b.Run(fmt.Sprint("stdin=", wait), func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				cmd := exec.Command(program, "run", "--base-url", url, "task")
				cmd.Env = provider.env
				stdin, _ := cmd.StdinPipe() // fails only after Start
				check(b, cmd.Start())
				time.Sleep(wait)
				check(b, stdin.Close())
				started := time.Now()
				check(b, cmd.Wait())
				times = append(times, time.Since(started))
			}
			b.ReportMetric(percentile(times, 50).Seconds()/roundTrip.Seconds(), "round-trips")
		})
	}
}

// delayed returns an address from which target is a roundTrip away.
func delayed(b *testing.B, target string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(b, err)
	b.Cleanup(func() { listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			time.Sleep(roundTrip) // TCP's own handshake
			if far, err := net.Dial("tcp", target); err == nil {
				go copyLate(far, near)
				go copyLate(near, far)
			}
		}
	}()
	return listener.Addr().String()
}

func copyLate(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan packet, 1024)
	go func() {
		defer close(inFlight)
		for {
			data := make([]byte, 32<<10)
			n, err := from.Read(data)
			if err != nil {
				return
			}
			inFlight <- packet{data[:n], time.Now().Add(roundTrip / 2)}
		}
	}()
	defer to.Close()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data)
	}
}

// BenchmarkTokenDelay times each token from the provider's write to the read of its line.
func BenchmarkTokenDelay(b *testing.B) {
	program, epoch := buildRelease(b), time.Now()
	provider := startSecureProvider(b, func(w http.ResponseWriter) {
		for range 1000 {
			time.Sleep(5 * time.Millisecond)
			sendChunk(w, fmt.Sprint(int64(time.Since(epoch))))
			w.(http.Flusher).Flush()
		}
	})
	var delays []time.Duration
	for b.Loop() {
		cmd := exec.Command(program, "run", "--stream", "--base-url", provider.URL, "task")
		cmd.Env = provider.env
		stdout, _ := cmd.StdoutPipe() // fails only after Start
		check(b, cmd.Start())
		for lines := bufio.NewScanner(stdout); lines.Scan(); {
			if sent := gjson.GetBytes(lines.Bytes(), "token"); sent.Exists() {
				delays = append(delays, time.Since(epoch)-time.Duration(sent.Int()))
			}
		}
		check(b, cmd.Wait())
	}
	b.ReportMetric(percentile(delays, 50).Seconds()*1000, "p50-ms")
	b.ReportMetric(percentile(delays, 99).Seconds()*1000, "p99-ms")
}

package server_test

import (
	"net"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"agentctl/internal/providertest"
	"agentctl/internal/server"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/openai"
)

func TestDroppedRunsLeaveNothingBehind(t *testing.T) { churn(t, 90) }

func BenchmarkChurn(b *testing.B) {
	for b.Loop() {
		grown := churn(b, 10_000)
		b.ReportMetric(float64(grown.goroutines), "goroutines-left")
		b.ReportMetric(float64(grown.descriptors), "descriptors-left")
	}
}

func loopback(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	return listener
}

type watchedListener struct {
	net.Listener
	onAccept func()
}

func (l watchedListener) Accept() (net.Conn, error) {
	l.onAccept()
	return l.Listener.Accept()
}

type resources struct{ goroutines, descriptors int }

func resourcesSince(before resources) resources {
	open, _ := os.ReadDir("/dev/fd") // none on Windows
	return resources{runtime.NumGoroutine() - before.goroutines, len(open) - before.descriptors}
}

// churn makes runs over real connections on both sides, drops every third in
// mid-answer, and returns what the server, still running, holds more than before.
func churn(t testing.TB, runs int) resources {
	provider := providertest.StartFunc(func(_ int, request providertest.Request) string {
		if strings.Contains(request.Body, "drop") {
			return "hang half"
		}
		return "say all|done"
	})
	defer provider.Close()
	upstream := &http.Transport{MaxIdleConnsPerHost: 64}
	chat := openai.NewChat(llm.Endpoint{BaseURL: provider.URL, Transport: upstream}, openai.Dialect{})
	accepting := make(chan struct{})
	listener := watchedListener{loopback(t), sync.OnceFunc(func() { close(accepting) })}
	s := serve(t, listener, agent.Config{Model: llm.Model{Name: "m", Provider: chat}}, server.Options{})
	<-accepting
	before := resourcesSince(resources{})

	const clients = 10
	var calling sync.WaitGroup
	for client := range clients {
		calling.Go(func() {
			for n := client; n < runs; n += clients {
				if n%3 == 0 {
					r := s.post("drop", sse)
					r.until("half")
					r.Body.Close()
				} else {
					equal(t, "output", resultOf(t, s.post("keep", sse).text()).Get("output").Str, "alldone")
				}
			}
		})
	}
	calling.Wait()

	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		s.client.CloseIdleConnections()
		upstream.CloseIdleConnections()
		grown := resourcesSince(before)
		if grown.goroutines <= 0 && grown.descriptors <= 0 {
			s.mu.Lock()
			defer s.mu.Unlock()
			equal(t, "finished runs", len(s.codes), runs)
			return grown
		}
		if time.Now().After(deadline) {
			t.Fatalf("left behind: %+v", grown)
		}
	}
}

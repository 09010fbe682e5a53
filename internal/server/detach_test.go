package server_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"agentctl/internal/server"
	"agentctl/pkg/agent"
)

func TestDetachedRunOutlivesItsReaders(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		id, events := s.detach("hang")
		first := s.call("GET", events, "")
		start := first.until("so far")
		first.Body.Close()
		equal(t, "runs", s.finished(), nil)

		second := s.call("GET", events, "", "Last-Event-ID: 3")
		equal(t, "DELETE", s.call("DELETE", "/runs/"+id, "").StatusCode, http.StatusNoContent)
		whole := start + second.text()
		equal(t, "status", resultOf(t, whole).Get("status").Str, "cancelled")
		equal(t, "read again", s.call("GET", "/runs/"+id+"/events", "").text(), whole)
		equal(t, "as NDJSON", resultOf(t, s.call("GET", events, "", ndjson).text()).Get("runId").Str, id)

		last := strings.Count(whole, "\n\n")
		for lastID, want := range map[any]int{last - 1: 200, last: 204, last + 1: 400, -1: 400, "x": 400} {
			equal(t, fmt.Sprint("after ", lastID), s.call("GET", events, "", fmt.Sprint("Last-Event-ID: ", lastID)).StatusCode, want)
		}
	})
}

func TestSecretOnlyReadsItsOwnRun(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		id, events := s.detach("hang")
		other, _ := s.detach("hang")
		_, query, _ := strings.Cut(events, "?")
		equal(t, "another run", s.call("GET", strings.Replace(events, id, other, 1), "").StatusCode, 401)
		equal(t, "DELETE", s.call("DELETE", s.url+"/runs/"+id+"?"+query, "").StatusCode, 401)
		equal(t, "POST", s.call("POST", s.url+"/runs?"+query, `{"task":"a"}`).StatusCode, 401)
	})
}

func TestEventsURLBehindAProxy(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		for proto, host := range map[string]string{"https": "agent.test", "https, http": "agent.test, inner.test"} {
			r := s.call("POST", "/runs", `{"task":"a","detach":true}`, "X-Forwarded-Proto: "+proto, "X-Forwarded-Host: "+host)
			if events := r.json().Get("events").Str; !strings.HasPrefix(events, "https://agent.test/runs/run_") {
				t.Errorf("got %s", events)
			}
		}
	})
}

func TestLongBacklogIsReadWhole(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		_, events := s.detach("flood 300")
		s.finished()
		stream := s.call("GET", events, "").text()
		equal(t, "status", resultOf(t, stream).Get("status").Str, "completed")
		equal(t, "pieces", strings.Count(stream, "llm_reasoning"), 300)
	})
}

func TestMemoryBounds(t *testing.T) {
	options := server.KeepAtMost(200<<10, server.Options{})
	t.Run("a run that outgrows its share ends and says so", func(t *testing.T) {
		simulate(t, options, func(t *testing.T, s *site) {
			_, events := s.detach("flood 1000")
			equal(t, "code", resultOf(t, s.call("GET", events, "").text()).Get("code").Str, "io")
		})
	})
	t.Run("the oldest finished runs make room", func(t *testing.T) {
		simulate(t, options, func(t *testing.T, s *site) {
			var urls []string
			for range 10 {
				_, events := s.detach("flood 30")
				urls = append(urls, events)
				s.finished()
			}
			equal(t, "runs", slices.Compact(s.finished()), []agent.Code{""})
			equal(t, "oldest", s.call("GET", urls[0], "").StatusCode, http.StatusNotFound)
			equal(t, "newest", resultOf(t, s.call("GET", urls[9], "").text()).Get("status").Str, "completed")
		})
	})
	t.Run("running ones share one bound", func(t *testing.T) {
		simulate(t, server.KeepAtMost(10<<10, server.Options{}), func(t *testing.T, s *site) {
			for range 40 {
				s.detach("hang")
			}
			equal(t, "runs", slices.Compact(s.finished()), []agent.Code{agent.CodeIO})
		})
	})
}

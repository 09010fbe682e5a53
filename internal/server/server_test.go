package server_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"agentctl/internal/server"
	"agentctl/pkg/agent"
)

func TestForms(t *testing.T) {
	const task = "a\n\ndata: b\r\u2028<c>"
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		for accept, want := range map[string]string{
			"text/event-stream":                         "text/event-stream",
			"application/x-ndjson":                      "application/x-ndjson",
			"text/html, TEXT/Event-Stream;charset=utf8": "text/event-stream",
			"text/event-stream;q=0.5, application/json": "application/json",
			"*/*": "application/json",
		} {
			r := s.post(task, "Accept: "+accept)
			got := []string{r.Status, r.Header.Get("Content-Type"), r.Header.Get("Cache-Control"), r.Header.Get("X-Content-Type-Options")}
			equal(t, accept, got, []string{"200 OK", want, "no-store", "nosniff"})
			if want == "application/json" {
				equal(t, "output", r.json().Get("output").Str, task)
			} else {
				equal(t, "output", resultOf(t, r.text()).Get("output").Str, task)
			}
		}
	})
}

func TestOnlyAWholeAnswerIs200(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		for task, want := range map[string]string{"!auth": "502 auth", "!network": "503 network", "hang": "504 timeout", "!max_steps": "422 max_steps", "!gave_up": "422 gave_up"} {
			r := s.post(task)
			equal(t, task, fmt.Sprint(r.StatusCode, " ", r.json().Get("code")), want)
		}
	})
}

func TestRefusals(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		for _, test := range []struct {
			method, target, body, header string
			want                         int
		}{
			{"POST", s.url + "/runs", `{"task":"a"}`, "A: b", 401},
			{"POST", "/runs", `{"task":"a"}`, "Authorization: Bearer s3cre", 401},
			{"POST", "/runs", `{"task":"a"}`, "Authorization: Basic " + token, 401},
			{"DELETE", s.url + "/runs/x", "", "A: b", 401},
			{"GET", s.url + "/runs/x/events?secret=", "", "A: b", 401},
			{"POST", "/runs", `{"task":"a"}`, "Origin: http://other.test", 403},
			{"POST", "/runs", `{"task":"a"}`, "Origin: null", 403},
			{"POST", "/runs", "", "A: b", 400},
			{"POST", "/runs", "null", "A: b", 400},
			{"POST", "/runs", `{"task":" "}`, "A: b", 400},
			{"POST", "/runs", `{"task":1}`, "A: b", 400},
			{"POST", "/runs", `{"task":"a","tools":["shell"]}`, "A: b", 400},
			{"POST", "/runs", `{"task":"a"}{"task":"b"}`, "A: b", 400},
			{"POST", "/runs", "{\"task\":\"caf\xe9\"}", "A: b", 400},
			{"POST", "/runs", `{"task":"a","continue":""}`, "A: b", 404},
			{"GET", "/runs", "", "A: b", 405},
			{"GET", "/", "", "A: b", 404},
			{"GET", "/runs/x/events", "", "A: b", 404},
			{"DELETE", "/runs/x", "", "A: b", 404},
		} {
			r := s.call(test.method, test.target, test.body, test.header)
			if body := r.json(); r.StatusCode != test.want || !strings.Contains(body.Get("error").Str, "; ") || body.Get("code").Str == "" {
				t.Errorf("%+v: got %s %s", test, r.Status, body)
			}
		}
		equal(t, "runs", s.finished(), nil)
		equal(t, "health", s.call("GET", s.url+"/healthz", "").json().Get("status").Str, "ok")
		equal(t, "a saved file", s.call("POST", "/runs", "\uFEFF{\"task\":\"a\"}\r\n").json().Get("output").Str, "a")
	})
}

func TestBadOptions(t *testing.T) {
	for _, options := range []server.Options{
		{}, {Token: "a b"},
		{Token: token, AllowOrigins: []string{"example.com"}},
		{Token: token, AllowOrigins: []string{"https://example.com/app"}},
		{Token: token, AllowOrigins: []string{"https://*.example.com"}},
	} {
		if _, err := server.New(nil, options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}

func TestOrigins(t *testing.T) {
	simulate(t, server.Options{AllowOrigins: []string{"https://App.test:443/"}}, func(t *testing.T, s *site) {
		r := s.call("OPTIONS", s.url+"/runs", "", "Origin: https://app.test")
		equal(t, "preflight", r.StatusCode, http.StatusNoContent)
		equal(t, "headers", r.Header.Get("Access-Control-Allow-Headers"), "Authorization, Content-Type, Last-Event-ID")

		for origin, want := range map[string]string{
			"https://app.test": "200 https://app.test", s.url: "200 ",
			"http://app.test": "403 ", "https://app.test.other.test": "403 ",
		} {
			r := s.post("a", "Origin: "+origin)
			equal(t, origin, fmt.Sprint(r.StatusCode, " ", r.Header.Get("Access-Control-Allow-Origin")), want)
		}
		equal(t, "without a token", s.call("POST", s.url+"/runs", `{"task":"a"}`, "Origin: https://app.test").StatusCode, 401)
	})
}

func TestRequestLimits(t *testing.T) {
	const head = "POST /runs HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer " + token + "\r\n"
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		for request, want := range map[string]string{
			head + "Content-Length: 8388609\r\n\r\n":                                           "413",
			head + "Transfer-Encoding: chunked\r\n\r\n900000\r\n" + strings.Repeat("x", 9<<20): "413",
			head + "Content-Length: 20\r\n\r\n{":                                               "408",
			head:                                                                               "",
		} {
			conn, err := s.dial(t.Context(), "", "")
			must(t, err)
			start := time.Now()
			go io.WriteString(conn, request) //nolint:errcheck // the server stops reading
			answer, _ := io.ReadAll(conn)
			conn.Close()
			if !strings.Contains(string(answer), want) || time.Since(start) > time.Minute {
				t.Errorf("%.120q: after %s got %q", request, time.Since(start), answer)
			}
		}
	})
}

func TestFullServerReadsNoBody(t *testing.T) {
	simulate(t, server.Options{MaxRuns: 1}, func(t *testing.T, s *site) {
		uploading, err := s.dial(t.Context(), "", "")
		must(t, err)
		_, err = io.WriteString(uploading, "POST /runs HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer "+token+"\r\nContent-Length: 8000000\r\n\r\n{")
		must(t, err)
		time.Sleep(time.Second)
		equal(t, "beside an upload", s.call("POST", "/runs", "not even JSON").StatusCode, 429)
		uploading.Close()
		time.Sleep(time.Second)
		equal(t, "afterwards", s.post("a").StatusCode, 200)
	})
}

func TestQuietStreamGetsCommentsAndOutlastsTheRequestLimits(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		stream := s.post("sleep 310s", sse).text()
		equal(t, "comments", strings.Count(stream, "\n: keep-alive\n"), 20)
		equal(t, "SSE", resultOf(t, stream).Get("status").Str, "completed")
		equal(t, "NDJSON", resultOf(t, s.post("sleep 310s", ndjson).text()).Get("status").Str, "completed")
		equal(t, "JSON", s.post("sleep 310s").json().Get("status").Str, "completed")
	})
}

func TestDisconnectCancelsAndFreesTheSlot(t *testing.T) {
	simulate(t, server.Options{MaxRuns: 1}, func(t *testing.T, s *site) {
		start, r := time.Now(), s.post("hang", sse)
		r.until("so far")
		equal(t, "wait for the token", time.Since(start), 0)
		full := s.post("a")
		equal(t, "when full", full.Status+" "+full.Header.Get("Retry-After"), "429 Too Many Requests 1")

		r.Body.Close()
		equal(t, "runs", s.finished(), []agent.Code{agent.CodeCancelled})
		equal(t, "afterwards", s.post("a").StatusCode, 200)
	})
}

func TestStuckClientHoldsUpOnlyItsOwnRunAndNotForLong(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		s.post("flood 1000", sse)
		equal(t, "another run", s.post("a").StatusCode, 200)
		equal(t, "runs", s.finished(), []agent.Code{""})
		time.Sleep(31 * time.Second)
		equal(t, "runs", s.finished(), []agent.Code{"", agent.CodeCancelled})
	})
}

func TestSlowClientGetsEverything(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		r := s.post(strings.Repeat("x", 200<<10), ndjson)
		var stream strings.Builder
		for err := error(nil); err == nil; time.Sleep(10 * time.Second) {
			_, err = io.CopyN(&stream, r.lines, 20<<10)
		}
		equal(t, "status", resultOf(t, stream.String()).Get("status").Str, "completed")
	})
}

func TestStopGivesEveryStreamItsDone(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		_, events := s.detach("hang")
		s.post("flood 1000", sse) // never read
		open := []*reply{s.post("hang", sse), s.post("hang", ndjson), s.call("GET", events, "")}
		time.AfterFunc(time.Second, s.stop)
		start, plain := time.Now(), make(chan *reply)
		go func() { plain <- s.post("hang") }()

		for _, r := range open {
			equal(t, "code", resultOf(t, r.text()).Get("code").Str, "signal")
		}
		r := <-plain
		equal(t, "plain", fmt.Sprint(r.StatusCode, " ", r.json().Get("code")), "503 signal")
		time.Sleep(6 * time.Second)
		s.stop()
		if took := time.Since(start); took > 7*time.Second || len(s.finished()) != 5 {
			t.Errorf("after %s, the runs ended as %q", took, s.finished())
		}
	})
}

func TestSpentBudgetRefuses(t *testing.T) {
	budget := agent.NewBudget(1)
	budget.AddEarlier(1)
	simulate(t, server.Options{Budget: budget}, func(t *testing.T, s *site) {
		equal(t, "code", s.post("a").json().Get("code").Str, "payment_required")
	})
}

func TestContinue(t *testing.T) {
	simulate(t, server.Options{Attached: agent.Task{Text: "(file)"}}, func(t *testing.T, s *site) {
		next := func(id, task string) *reply {
			return s.call("POST", "/runs", fmt.Sprintf(`{"task":%q,"continue":%q}`, task, id))
		}
		first := s.post("a").json().Get("runId").Str
		second := next(first, "b").json()
		equal(t, "second", second.Get("output").Str, "a\n\n(file)+b")
		equal(t, "third", next(second.Get("runId").Str, "c").json().Get("output").Str, "a\n\n(file)+b+c")
		equal(t, "a branch", next(first, "d").json().Get("output").Str, "a\n\n(file)+d")
		for task, want := range map[string]string{
			"!network x": "!network x\n\n(file)+b", "!bad_request x": "b\n\n(file)", "!context_overflow x": "b\n\n(file)",
		} {
			equal(t, "after "+task, next(s.post(task).json().Get("runId").Str, "b").json().Get("output").Str, want)
		}

		running, _ := s.detach("hang on")
		s.finished()
		equal(t, "while it runs", next(running, "e").StatusCode, http.StatusConflict)
		s.call("DELETE", "/runs/"+running, "")
		s.finished()
		equal(t, "once cancelled", next(running, "e").json().Get("output").Str, "hang on\n\n(file)+e")

		time.Sleep(10*time.Minute + time.Second)
		equal(t, "too late", next(first, "f").StatusCode, http.StatusNotFound)
	})
}

func TestWrongTypeIsNamedInTermsOfJSON(t *testing.T) {
	simulate(t, server.Options{}, func(t *testing.T, s *site) {
		for body, want := range map[string]string{`{"task":7}`: "task cannot be a JSON number", "[]": "the body cannot be a JSON array"} {
			cause, _, _ := strings.Cut(s.call("POST", "/runs", body).json().Get("error").Str, ";")
			equal(t, body, cause, want)
		}
	})
}

package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"agentctl/internal/server"
	"agentctl/pkg/agent"
	"agentctl/pkg/agent/eventtest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

const (
	token  = "s3cret"
	sse    = "Accept: text/event-stream"
	ndjson = "Accept: application/x-ndjson"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// obey is a model that does as the last task says: "hang", "!CODE", "sleep TIME",
// or "flood N" for N KiB of reasoning. Otherwise it repeats all tasks so far.
func obey(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	var tasks []string
	for _, message := range req.Messages {
		if message.Role == llm.RoleUser {
			tasks = append(tasks, message.Text)
		}
	}
	switch verb, argument, _ := strings.Cut(tasks[len(tasks)-1], " "); {
	case verb == "hang":
		return llmtest.Hang("so far")(ctx, req, emit)
	case verb[0] == '!':
		return llm.Reply{}, llm.Errorf(llm.Code(verb[1:]), "it failed")
	case verb == "sleep":
		delay, _ := time.ParseDuration(argument)
		time.Sleep(delay)
	case verb == "flood":
		for range gjson.Parse(argument).Int() {
			if ctx.Err() != nil {
				return llm.Reply{}, context.Cause(ctx)
			}
			emit(llm.Delta{Kind: llm.DeltaReasoning, Text: strings.Repeat("x", 1<<10)})
		}
	}
	return llmtest.Say(strings.Join(tasks, "+"))(ctx, req, emit)
}

// A site is a running server and a client of it.
type site struct {
	t      testing.TB
	url    string
	client *http.Client
	dial   func(ctx context.Context, network, address string) (net.Conn, error)
	stop   func() // as SIGTERM does; returns when Serve has

	mu    sync.Mutex
	codes []agent.Code // of the finished runs
}

func serve(t testing.TB, listener net.Listener, config agent.Config, options server.Options) *site {
	t.Helper()
	s := &site{t: t, url: "http://" + listener.Addr().String(), dial: new(net.Dialer).DialContext}
	if pipes, ok := listener.(*pipeListener); ok {
		s.dial = pipes.dial
	}
	s.client = &http.Client{Transport: &http.Transport{DialContext: s.dial, MaxIdleConnsPerHost: 64}}
	options.Token = token
	options.Observe = func(event agent.Event) {
		if done, ok := event.(*agent.Done); ok {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.codes = append(s.codes, done.Result.Code)
		}
	}
	a, err := agent.New(config)
	must(t, err)
	service, err := server.New(a, options)
	must(t, err)

	ctx, cancel := context.WithCancelCause(context.Background())
	served := make(chan error)
	go func() { served <- service.Serve(ctx, listener) }()
	s.stop = sync.OnceFunc(func() {
		cancel(agent.Errorf(agent.CodeSignal, "cancelled by SIGTERM"))
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		s.stop()
	})
	return s
}

// simulate runs test against a server on a fake clock, over connections that
// have no buffers.
func simulate(t *testing.T, options server.Options, test func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) {
		config := agent.Config{Model: llmtest.Script(obey).Model(), Limits: agent.Limits{Retries: -1, Timeout: time.Hour}}
		test(t, serve(t, &pipeListener{conns: make(chan net.Conn), closed: make(chan struct{})}, config, options))
		time.Sleep(time.Second) // net/http lingers on a connection that it has cut short
	})
}

// finished waits until all is quiet, and returns the codes of the runs so far.
func (s *site) finished() []agent.Code {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.codes
}

// A reply is a response whose body the test's end closes.
type reply struct {
	*http.Response
	t     testing.TB
	lines *bufio.Reader
}

func (s *site) call(method, target, body string, headers ...string) *reply {
	s.t.Helper()
	if strings.HasPrefix(target, "/") {
		target, headers = s.url+target, append([]string{"Authorization: Bearer " + token}, headers...)
	}
	request, err := http.NewRequest(method, target, strings.NewReader(body))
	must(s.t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := s.client.Do(request)
	must(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	return &reply{response, s.t, bufio.NewReader(response.Body)}
}

func (s *site) post(task string, headers ...string) *reply {
	s.t.Helper()
	return s.call("POST", "/runs", fmt.Sprintf(`{"task":%q}`, task), headers...)
}

func (s *site) detach(task string) (runID, eventsURL string) {
	s.t.Helper()
	r := s.call("POST", "/runs", fmt.Sprintf(`{"task":%q,"detach":true}`, task))
	equal(s.t, "status", r.StatusCode, http.StatusAccepted)
	body := r.json()
	return body.Get("runId").Str, body.Get("events").Str
}

func (r *reply) text() string {
	r.t.Helper()
	body, err := io.ReadAll(r.lines)
	must(r.t, err)
	return string(body)
}

func (r *reply) json() gjson.Result {
	r.t.Helper()
	body := r.text()
	if !gjson.Valid(body) || r.Header.Get("Content-Type") != "application/json" {
		r.t.Fatalf("not JSON: %q", body)
	}
	return gjson.Parse(body)
}

// until returns the body up to the end of the first event that has text.
func (r *reply) until(text string) string {
	r.t.Helper()
	var read string
	for !strings.Contains(read, text) || !strings.HasSuffix(read, "\n\n") {
		line, err := r.lines.ReadString('\n')
		must(r.t, err)
		read += line
	}
	return read
}

// resultOf checks a whole stream of SSE or NDJSON, and returns its result.
func resultOf(t testing.TB, stream string) gjson.Result {
	t.Helper()
	if !strings.HasPrefix(stream, "{") {
		var events strings.Builder
		id := 0
		for frame := range strings.SplitAfterSeq(stream, "\n\n") {
			if frame == "" || frame[0] == ':' {
				continue
			}
			id++
			event, ok := strings.CutPrefix(frame, fmt.Sprintf("id: %d\ndata: ", id))
			if !ok {
				t.Fatalf("event %d is %.200q", id, frame)
			}
			events.WriteString(strings.TrimSuffix(event, "\n"))
		}
		stream = events.String()
	}
	must(t, eventtest.Check([]byte(stream)))
	return gjson.Get(stream[strings.LastIndex(stream, "\n{"):], "result")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.conns <- far:
		return near, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (*pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 8080} }

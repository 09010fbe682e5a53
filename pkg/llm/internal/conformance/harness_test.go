package conformance_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

const (
	testKey = "sk-test-0123456789"
	// shownModel answers Ollama's question about a model.
	shownModel = `{"capabilities":["completion","tools","vision","thinking"],"model_info":{"general.architecture":"x","x.context_length":16777216}}`
)

// An answer is one HTTP response. Its body may watch the request's context.
type answer struct {
	status int
	header http.Header
	body   func(context.Context) io.Reader
}

func ok(body string) answer { return status(http.StatusOK, body) }

func status(code int, body string) answer {
	return answer{status: code, body: func(context.Context) io.Reader { return strings.NewReader(body) }}
}

// A server is a transport that gives its answers in order, and repeats the last.
type server struct {
	answers []answer
	shown   string // replaces shownModel

	mu       sync.Mutex
	shows    int
	requests []request
}

type request struct {
	*http.Request
	gjson.Result
}

func serve(answers ...answer) *server { return &server{answers: answers, shown: shownModel} }

func (s *server) endpoint() llm.Endpoint {
	return llm.Endpoint{BaseURL: "http://provider.test", Key: testKey, Transport: s}
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		defer r.Body.Close()
		if body, _ = io.ReadAll(r.Body); int64(len(body)) != r.ContentLength || !json.Valid(body) || !utf8.Valid(body) {
			return nil, llm.Errorf(llm.CodeIO, "bad request body: %s", body)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a := ok(s.shown)
	if strings.HasSuffix(r.URL.Path, "/api/show") {
		s.shows++
	} else {
		a = s.answers[min(len(s.requests), len(s.answers)-1)]
		s.requests = append(s.requests, request{r, gjson.ParseBytes(body)})
	}
	return &http.Response{StatusCode: a.status, Header: a.header, Body: io.NopCloser(a.body(r.Context()))}, nil
}

func (s *server) last() request { return s.requests[len(s.requests)-1] }

func user(text string) *llm.Message { return &llm.Message{Role: llm.RoleUser, Text: text} }

func ask(messages ...*llm.Message) llm.Request {
	return llm.Request{Model: "m", Messages: append([]*llm.Message{user("Hello")}, messages...)}
}

func tools(names ...string) (list []llm.Tool) {
	for _, name := range names {
		list = append(list, llm.Tool{Name: name, Description: "A tool", Input: []byte(`{"type":"object","properties":{"a":{"type":"integer"}}}`)})
	}
	return list
}

// results answers each of the message's calls.
func results(message *llm.Message, text string) *llm.Message {
	out := &llm.Message{Role: llm.RoleTool}
	for _, call := range message.Calls {
		out.Results = append(out.Results, llm.ToolResult{CallID: call.ID, Name: call.Name, Text: text})
	}
	return out
}

// stored returns the message as it comes back from a journal.
func stored(t testing.TB, message *llm.Message) *llm.Message {
	t.Helper()
	var out llm.Message
	data, err := json.Marshal(message)
	if err = errors.Join(err, json.Unmarshal(data, &out)); err != nil {
		t.Fatal(err)
	}
	return &out
}

// An outcome is what a caller saw of one call.
type outcome struct {
	Text, Reasoning string
	Calls           []llm.ToolCall
	Stop            llm.StopReason
	Usage           *llm.Usage
	Code            llm.Code

	reply llm.Reply
	err   *llm.Error
}

// generate makes a call, and checks what llm.Provider promises of any.
func generate(t testing.TB, p llm.Provider, req llm.Request) outcome {
	t.Helper()
	var text, reasoning strings.Builder
	var calls []llm.ToolCall
	ended := map[int]bool{}
	reply, err := p.Generate(t.Context(), req, func(d llm.Delta) {
		if !utf8.ValidString(d.Text) || d.Text == "" && d.Kind != llm.DeltaCallStart && d.Kind != llm.DeltaCallEnd {
			t.Errorf("a delta is empty or not UTF-8: %+v", d)
		}
		if d.Kind == llm.DeltaCallStart && d.Call != len(calls) || d.Kind > llm.DeltaReasoning && ended[d.Call] {
			t.Errorf("a delta is out of order: %+v", d)
		}
		switch d.Kind {
		case llm.DeltaText:
			text.WriteString(d.Text)
		case llm.DeltaReasoning:
			reasoning.WriteString(d.Text)
		case llm.DeltaCallStart:
			calls = append(calls, llm.ToolCall{ID: d.ID, Name: d.Name})
		case llm.DeltaCallArguments:
			calls[d.Call].Arguments += d.Text
		case llm.DeltaCallEnd:
			ended[d.Call] = true
		}
	})
	got := outcome{Text: text.String(), Reasoning: reasoning.String(), Calls: calls, Stop: reply.Stop, Usage: reply.Usage, reply: reply}
	if err != nil {
		if !errors.As(err, &got.err) || reply.Message != nil || strings.Contains(err.Error(), testKey) || !strings.Contains(err.Error(), "; ") {
			t.Fatalf("the failure is %#v, with the message %v", err, reply.Message)
		}
		got.Code = got.err.Code
	} else if reply.Message.Text != got.Text || !cmp.Equal(reply.Message.Calls, calls) || len(ended) != len(calls) {
		t.Fatalf("the reply %+v differs from its deltas %+v", reply.Message, got)
	}
	return got
}

// decode returns the outcome of one response.
func (w wire) decode(t testing.TB, a answer) outcome {
	t.Helper()
	return generate(t, w.new(serve(a).endpoint()), ask())
}

// encode returns what is sent for req.
func (w wire) encode(t testing.TB, req llm.Request) request {
	t.Helper()
	s := serve(ok(w.body(hello)))
	if got := generate(t, w.new(s.endpoint()), req); got.err != nil {
		t.Fatal(got.err)
	}
	return s.last()
}

func (got outcome) want(t testing.TB, want outcome) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(got)); diff != "" {
		t.Errorf("error %v; -want +got:\n%s", got.err, diff)
	}
}

func (got outcome) wantFailure(t testing.TB, code llm.Code, phrase string) {
	t.Helper()
	if got.Code != code || !strings.Contains(got.err.Message, phrase) {
		t.Errorf("got %q (%v), want %q with %q", got.Code, got.err, code, phrase)
	}
}

// parse reads JSON without rounding its numbers.
func parse(t testing.TB, text string) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// want checks the JSON at a gjson path. An empty want means that there is none.
func (r request) want(t testing.TB, path, want string) {
	t.Helper()
	if got := r.Get(path).Raw; (got == "") != (want == "") || got != "" && !cmp.Equal(parse(t, got), parse(t, want)) {
		t.Errorf("%s is\n%s, want\n%s", path, got, want)
	}
}

func eachWire(t *testing.T, test func(*testing.T, wire)) {
	for _, w := range wires {
		t.Run(w.name, func(t *testing.T) { test(t, w) })
	}
}

var (
	hello        = script{text: []string{"Hel", "lo"}}
	helloOutcome = outcome{Text: "Hello", Stop: llm.StopEnd, Usage: &scriptUsage}

	// busy has a bit of everything.
	busy = script{
		reasoning: []string{"Let me ", "see"},
		text:      []string{"Zwölf ", "\"🙂\"\n"},
		calls:     []call{{"a", "add", []string{`{"a":90071`, `99254740993}`}}, {"b", "mul", []string{`{"b":"é"}`}}},
	}
	busyOutcome = outcome{
		Text: "Zwölf \"🙂\"\n", Reasoning: "Let me see", Stop: llm.StopToolCalls, Usage: &scriptUsage,
		Calls: []llm.ToolCall{{ID: "a", Name: "add", Arguments: `{"a":9007199254740993}`}, {ID: "b", Name: "mul", Arguments: `{"b":"é"}`}},
	}
)

// Package providertest is a scripted OpenAI-compatible server on loopback, for
// tests of the whole command.
//
// A script has one reply a line. The nth request gets the nth reply, and later
// ones the last. In TOKENS, "|" separates tokens and `\n` is a newline.
//
//	say TOKENS          a whole answer
//	call NAME JSON      a tool call
//	length TOKENS       an answer that stops at its length limit
//	cut TOKENS          a stream that ends early
//	hang TOKENS         a stream that falls silent
//	flood N             a whole answer of N tokens
//	status CODE BODY    an HTTP error, which may be retried at once
package providertest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Server plays a script. Every whole reply reports 100 tokens in and 10 out.
type Server struct {
	*httptest.Server
	choose func(n int, request Request) string

	mu       sync.Mutex
	requests []Request
}

// A Request is what the Server was sent.
type Request struct {
	Header http.Header
	Body   string
}

// Start plays script until Close.
func Start(script string) *Server {
	replies := strings.Split(strings.TrimSpace(script), "\n")
	return StartFunc(func(n int, _ Request) string { return replies[min(n, len(replies)-1)] })
}

// StartFunc is Start for a script that depends on the requests, counted from 0.
func StartFunc(choose func(n int, request Request) string) *Server {
	s := &Server{choose: choose}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// Env returns the variables that point agentctl at the server.
func (s *Server) Env() []string {
	return []string{"AGENTCTL_MODEL=openai/m", "AGENTCTL_BASE_URL=" + s.URL + "/v1"}
}

// Requests returns the requests so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Close also ends the replies that hang.
func (s *Server) Close() {
	s.CloseClientConnections()
	s.Server.Close()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	request := Request{r.Header, string(body)}
	s.mu.Lock()
	n := len(s.requests)
	s.requests = append(s.requests, request)
	s.mu.Unlock()

	kind, rest, _ := strings.Cut(s.choose(n, request), " ")
	first, second, _ := strings.Cut(rest, " ")
	w.Header().Set("Content-Type", "text/event-stream")
	switch kind {
	case "say":
		sendTokens(w, rest)
		finish(w, "stop")
	case "call":
		sendDelta(w, fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"call_%d","function":{"name":%s,"arguments":%s}}]}`, n, quote(first), quote(second)))
		finish(w, "tool_calls")
	case "length":
		sendTokens(w, rest)
		finish(w, "length")
	case "cut":
		sendTokens(w, rest)
	case "hang":
		sendTokens(w, rest)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	case "flood":
		count, _ := strconv.Atoi(first)
		for i := 0; i < count && r.Context().Err() == nil; i++ {
			sendTokens(w, " word")
		}
		finish(w, "stop")
	case "status":
		code, _ := strconv.Atoi(first)
		w.Header().Set("Retry-After-Ms", "1")
		http.Error(w, second, code)
	default:
		http.Error(w, "unknown reply in the script: "+kind, http.StatusBadRequest)
	}
}

func sendTokens(w io.Writer, tokens string) {
	for token := range strings.SplitSeq(tokens, "|") {
		sendDelta(w, `{"content":`+quote(strings.ReplaceAll(token, `\n`, "\n"))+`}`)
	}
}

func sendDelta(w io.Writer, delta string) {
	fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":%s}]}`+"\n\n", delta)
}

func finish(w io.Writer, reason string) {
	fmt.Fprintf(w, `data: {"choices":[{"index":0,"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":100,"completion_tokens":10}}`+"\n\ndata: [DONE]\n\n", reason)
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

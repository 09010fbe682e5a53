package conformance_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"agentctl/pkg/llm"
)

func TestReplies(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		w.decode(t, ok(w.body(hello))).want(t, helloOutcome)
		w.decode(t, ok(w.body(busy))).want(t, busyOutcome)
		for _, stop := range []llm.StopReason{llm.StopLength, llm.StopRefusal} {
			if stop == llm.StopRefusal && w.name == ollamaWire.name {
				continue // it has no word for that
			}
			stopped, want := busy, busyOutcome
			stopped.stop, want.Stop = stop, stop
			w.decode(t, ok(w.body(stopped))).want(t, want)
		}
	})
}

func TestFraming(t *testing.T) {
	forms := map[string]func(w wire, body string) string{
		"CRLF":             func(_ wire, body string) string { return strings.ReplaceAll(body, "\n", "\r\n") },
		"CR":               func(_ wire, body string) string { return strings.ReplaceAll(body, "\n", "\r") },
		"byte-order mark":  func(_ wire, body string) string { return "\uFEFF" + body },
		"no space":         func(_ wire, body string) string { return strings.ReplaceAll(body, "data: ", "data:") },
		"no last line end": func(_ wire, body string) string { return strings.TrimRight(body, "\n") },
		"no blank lines":   func(_ wire, body string) string { return strings.ReplaceAll(body, "\n\n", "\n") },
		"data on two lines": func(_ wire, body string) string {
			return strings.ReplaceAll(body, "data: {", "data: {\r\ndata: ")
		},
		"keep-alives and unknown events": func(w wire, _ string) string {
			return strings.Join(w.frames(busy), w.keepAlive+"id: 7\nretry: 5\ndata:\n\ndata: ping\n\n"+event("novelty", `"x":[{}]`))
		},
	}
	eachWire(t, func(t *testing.T, w wire) {
		for name, form := range forms {
			t.Run(name, func(t *testing.T) { w.decode(t, ok(form(w, w.body(busy)))).want(t, busyOutcome) })
		}
		w.decode(t, streamed(iotest.OneByteReader(strings.NewReader(w.body(busy))))).want(t, busyOutcome)
	})
}

func streamed(body io.Reader) answer {
	return answer{status: http.StatusOK, body: func(context.Context) io.Reader { return body }}
}

func TestWholeReply(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		var compact, pretty bytes.Buffer
		if err := errors.Join(json.Compact(&compact, []byte(w.whole)), json.Indent(&pretty, []byte(w.whole), "", "  ")); err != nil {
			t.Fatal(err)
		}
		for _, body := range []string{compact.String(), pretty.String(), "[" + pretty.String() + "\r\n]"} {
			got := w.decode(t, ok(body))
			if len(got.Calls) == 1 && got.Calls[0].Arguments == "" {
				got.Calls[0].Arguments = "{}"
			}
			got.want(t, outcome{Text: "Hi", Calls: []llm.ToolCall{{ID: "a", Name: "add", Arguments: "{}"}}, Stop: llm.StopToolCalls, Usage: &scriptUsage})
			if code := w.decode(t, ok(body[:len(body)-1])).Code; code != llm.CodeNetwork {
				t.Errorf("without its last byte: %q", code)
			}
		}
	})
}

func TestCutAtEveryByte(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		frames := w.frames(busy)
		after := map[string]int{chatWire.name: 2, anthropicWire.name: 1}[w.name] // frames after the finish reason
		whole := len(strings.TrimSpace(strings.Join(frames[:len(frames)-after], "")))
		body := w.body(busy)
		for n := range len(body) {
			ending := []error{io.EOF, io.ErrUnexpectedEOF}[n%2]
			got := w.decode(t, streamed(io.MultiReader(strings.NewReader(body[:n]), iotest.ErrReader(ending))))
			rest := strings.TrimSpace(body[n:])
			betweenEvents := slices.ContainsFunc([]int{0, 1, 2}, func(left int) bool {
				return rest == strings.TrimSpace(strings.Join(frames[len(frames)-left:], ""))
			})
			if n >= whole && betweenEvents && (w.name != geminiWire.name || n%2 == 0) { // only a clean end vouches for Gemini
				got.Usage = &scriptUsage
				got.want(t, busyOutcome)
			} else if got.Code != llm.CodeNetwork {
				t.Fatalf("cut after %q: %q, %v", body[:n], got.Code, got.err)
			}
		}
	})
}

func TestFaultInsideAStream(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		frames := w.frames(busy)
		with := func(at int, frame string) outcome {
			return w.decode(t, ok(strings.Join(slices.Insert(slices.Clone(frames), at, frame), "")))
		}
		for at := range len(frames) + 1 {
			for _, failure := range []string{w.failure, "error: {\"message\":\"boom\"}\n\n", "event: error\ndata: boom\n\n"} {
				with(at, failure).wantFailure(t, llm.CodeUnavailable, "boom")
			}
		}
		if usage := with(len(frames), w.failure).Usage; usage == nil || *usage != scriptUsage {
			t.Errorf("the usage of a failed call is %v", usage)
		}
		torn := strings.Replace(frames[2], "}", "", 1)
		with(2, torn).wantFailure(t, llm.CodeProtocol, "cannot be read")
		with(2, sse(strings.Repeat("[", 1<<20))).wantFailure(t, llm.CodeProtocol, "cannot be read")
		w.decode(t, ok("<html>Sign in</html>")).wantFailure(t, llm.CodeProtocol, "Sign in")
	})
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestLongLines(t *testing.T) {
	text := strings.Repeat("x", 10<<20)
	eachWire(t, func(t *testing.T, w wire) {
		t.Parallel()
		body := strings.Replace(w.body(script{text: []string{"TEXT"}}), "TEXT", text, 1)
		if got := w.decode(t, ok(body)); got.Text != text || got.err != nil {
			t.Errorf("got %d bytes and %v", len(got.Text), got.err)
		}
	})
	chatWire.decode(t, streamed(endless(text))).wantFailure(t, llm.CodeProtocol, "32 MiB")
}

func TestEndlessReply(t *testing.T) {
	parts := geminiChunk(strings.Repeat(`{"x":0},`, 1000)+"{}", "")
	geminiWire.decode(t, streamed(endless(parts))).wantFailure(t, llm.CodeProtocol, "128 MiB")
}

func TestThinkTagsSplitAnywhere(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		for text, want := range map[string][2]string{
			"\n<think>a<b</th</think>\n\n c <think>d</think>": {"a<b</th", "c <think>d</think>"},
			"<think>never closed</thi":                        {"never closed</thi", ""},
			" <thing>":                                        {"", " <thing>"},
			"<thin":                                           {"", "<thin"},
		} {
			splits := [][]string{strings.Split(text, "")}
			for at := range text {
				splits = append(splits, []string{text[:at], text[at:]})
			}
			for _, pieces := range splits {
				w.decode(t, ok(w.body(script{text: pieces}))).want(t, outcome{Reasoning: want[0], Text: want[1], Stop: llm.StopEnd, Usage: &scriptUsage})
			}
		}
	})
}

func TestCharactersSplitBetweenPieces(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		for _, c := range []struct{ first, second, want string }{
			{`a\ud83d`, `\ude42b`, "a🙂b"},
			{`a\\\uD83D`, `\uDE42`, `a\🙂`},
			{`a\\ud83d`, `b`, `a\ud83db`},
			{"a\xf0\x9f", "\x99\x82\\n", "a🙂\n"},
			{"a\xff", `\ud83d`, "a\uFFFD\uFFFD"},
		} {
			pieces := []string{"FIRST", "SECOND"}
			body := strings.NewReplacer("FIRST", c.first, "SECOND", c.second).Replace(w.body(script{reasoning: pieces, text: pieces}))
			w.decode(t, ok(body)).want(t, outcome{Text: c.want, Reasoning: c.want, Stop: llm.StopEnd, Usage: &scriptUsage})
		}
	})
}

// paced sends frames with a pause before each, and then leaves the body open.
func paced(pause time.Duration, frames ...string) answer {
	return answer{status: http.StatusOK, body: func(ctx context.Context) io.Reader {
		reader, writer := io.Pipe()
		context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
		go func() {
			for _, frame := range frames {
				select {
				case <-time.After(pause):
					_, _ = io.WriteString(writer, frame)
				case <-ctx.Done():
					return
				}
			}
		}()
		return reader
	}}
}

// paced ends the body after the frames, if the wire has no end marker.
func (w wire) paced(gap time.Duration, frames ...string) answer {
	a := paced(gap, frames...)
	if w.name != geminiWire.name {
		return a
	}
	return answer{status: a.status, body: func(ctx context.Context) io.Reader {
		return io.LimitReader(a.body(ctx), int64(len(strings.Join(frames, ""))))
	}}
}

// eachWireInFakeTime gives test a clock that moves only when all are waiting.
func eachWireInFakeTime(t *testing.T, test func(t *testing.T, w wire, start time.Time)) {
	eachWire(t, func(t *testing.T, w wire) {
		synctest.Test(t, func(t *testing.T) { test(t, w, time.Now()) })
	})
}

func TestKeepAlivesAreNotData(t *testing.T) {
	eachWireInFakeTime(t, func(t *testing.T, w wire, start time.Time) {
		w.decode(t, paced(7*time.Second, slices.Repeat([]string{w.keepAlive}, 100)...)).wantFailure(t, llm.CodeNetwork, "IdleTimeout")
		if waited := time.Since(start); waited != llm.DefaultIdleTimeout {
			t.Errorf("gave up after %v", waited)
		}
	})
}

type silent struct{}

func (silent) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestIdleTimeoutCoversTheHeaders(t *testing.T) {
	eachWireInFakeTime(t, func(t *testing.T, w wire, _ time.Time) {
		p := w.new(llm.Endpoint{BaseURL: "http://provider.test", Transport: silent{}, IdleTimeout: time.Second})
		generate(t, p, ask()).wantFailure(t, llm.CodeNetwork, "no data for 1s")
	})
}

func TestSlowButSteadyStream(t *testing.T) {
	eachWireInFakeTime(t, func(t *testing.T, w wire, _ time.Time) {
		endpoint := serve(w.paced(time.Second, w.frames(busy)...)).endpoint()
		endpoint.IdleTimeout = 2500 * time.Millisecond
		generate(t, w.new(endpoint), ask()).want(t, busyOutcome)
	})
}

func TestServerStaysOpenAfterTheEnd(t *testing.T) {
	eachWireInFakeTime(t, func(t *testing.T, w wire, start time.Time) {
		got := w.decode(t, paced(0, w.body(hello)))
		if w.name == geminiWire.name { // it has no end marker, and its STOP may come in mid-reply
			got.wantFailure(t, llm.CodeNetwork, "IdleTimeout")
			return
		}
		got.want(t, helloOutcome)
		if waited := time.Since(start); waited > 100*time.Millisecond {
			t.Errorf("waited %v", waited)
		}
	})
}

func TestTokensAreHandedOverAtOnceToASlowReader(t *testing.T) {
	eachWireInFakeTime(t, func(t *testing.T, w wire, start time.Time) {
		body := w.body(hello)
		at := strings.Index(body, `"Hel"`)
		at += strings.Index(body[at:], "\n") + 1
		var first time.Duration
		reply, err := w.new(serve(w.paced(time.Second, body[:at], body[at:])).endpoint()).Generate(t.Context(), ask(), func(d llm.Delta) {
			if d.Text == "Hel" {
				first = time.Since(start)
			}
			time.Sleep(time.Hour)
		})
		if err != nil || reply.Message.Text != "Hello" || first != time.Second {
			t.Errorf("the first token came after %v, and then %v", first, err)
		}
	})
}

func TestCancellation(t *testing.T) {
	eachWireInFakeTime(t, func(t *testing.T, w wire, _ time.Time) {
		cause := errors.New("signal")
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		deltas := 0
		_, err := w.new(serve(paced(0, w.body(busy))).endpoint()).Generate(ctx, ask(), func(llm.Delta) {
			deltas++
			cancel(cause)
		})
		if !errors.Is(err, cause) || deltas != 1 {
			t.Errorf("got %v after %d deltas", err, deltas)
		}
	})
}

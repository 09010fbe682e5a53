package conformance_test

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"agentctl/pkg/llm"
)

func TestFinishReasons(t *testing.T) {
	usual := map[string]string{chatWire.name: `"stop"`, anthropicWire.name: `"end_turn"`, geminiWire.name: `"STOP"`, ollamaWire.name: `"stop"`}
	eachWire(t, func(t *testing.T, w wire) {
		for stop, reasons := range map[llm.StopReason][]string{
			llm.StopEnd:     {"eos", "COMPLETE", "stop_sequence", "tool-calls"},
			llm.StopLength:  {"max_output_tokens", "MAX_TOKENS", "model_length", "CONTINUATION"},
			llm.StopRefusal: {"content_filter: PROHIBITED_CONTENT", "content-filter", "guardrail_intervened", "ESCALATION", "PUP_LIMITED_DISABLED"},
			"":              {"function_call_filter: MALFORMED_FUNCTION_CALL", "timeout", "repetition", "OTHER", "unload"},
		} {
			for _, reason := range reasons {
				body, want := strings.Replace(w.body(hello), usual[w.name], quote(reason), 1), stop
				if w.name == responsesWire.name { // it gives a reason only for an incomplete reply
					body = strings.Replace(w.body(script{text: hello.text, stop: llm.StopLength}), "max_output_tokens", reason, 1)
					if stop == llm.StopEnd {
						want = llm.StopLength
					}
				}
				if got := w.decode(t, ok(body)); want == "" {
					got.wantFailure(t, llm.CodeUnavailable, reason)
				} else if got.Stop != want {
					t.Errorf("%s: got %q, %v", reason, got.Stop, got.err)
				}
			}
		}
	})
}

func cut(body string) answer {
	return streamed(io.MultiReader(strings.NewReader(body), iotest.ErrReader(io.ErrUnexpectedEOF)))
}

type pause time.Duration

func (p pause) Read([]byte) (int, error) {
	time.Sleep(time.Duration(p))
	return 0, io.EOF
}

func TestFinishReasonInMidReply(t *testing.T) {
	stopped := func(part string) string { return geminiChunk(part, `,"finishReason":"STOP"`) }
	stamped := func(delta string) string { return chatChunk(delta, `"stop"`) }
	text := geminiChunk(`{"text":"Hel"}`, "")
	geminiRest, chatRest := stopped(`{"text":"lo"}`), stamped(`{"content":"lo"}`)
	for name, c := range map[string]struct {
		wire        wire
		start, rest string
	}{
		"before any part":     {geminiWire, stopped(""), text + geminiRest},
		"after text":          {geminiWire, stopped(`{"text":"Hel"}`), geminiRest},
		"after a thought":     {geminiWire, text + stopped(`{"text":"Hm","thought":true}`), geminiRest},
		"after code":          {geminiWire, text + stopped(`{"executableCode":{}}`), geminiRest},
		"after its result":    {geminiWire, text + stopped(`{"codeExecutionResult":{}}`), geminiRest},
		"after an early STOP": {geminiWire, stopped("") + stopped(`{"text":"Hel"}`), geminiRest},
		"on the first chunk":  {chatWire, stamped(`{"content":"Hel"}`), chatRest + sse("[DONE]")},
		"on later chunks":     {chatWire, chatChunk("{}", "null") + stamped(`{"content":"H"}`) + stamped(`{"content":"el"}`), chatRest},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				slow := io.MultiReader(strings.NewReader(c.start), pause(time.Minute), strings.NewReader(": waiting\n\n"), iotest.OneByteReader(strings.NewReader(c.rest)))
				if got := c.wire.decode(t, streamed(slow)); got.Text != "Hello" || got.err != nil {
					t.Errorf("got %q, %v", got.Text, got.err)
				}
				c.wire.decode(t, cut(c.start)).wantFailure(t, llm.CodeNetwork, "ended early")
				c.wire.decode(t, paced(0, c.start)).wantFailure(t, llm.CodeNetwork, "IdleTimeout")
			})
		})
	}
}

func TestFinishReasonVouchesWithoutTheEndMarker(t *testing.T) {
	for _, w := range []wire{chatWire, anthropicWire} {
		synctest.Test(t, func(t *testing.T) {
			frames, start := w.frames(hello), time.Now()
			body := strings.Join(frames[:len(frames)-1], "")
			w.decode(t, paced(0, body)).want(t, helloOutcome)
			if waited := time.Since(start); waited > 2*time.Second {
				t.Errorf("%s waited %v", w.name, waited)
			}
			for _, torn := range []string{"da", "data: ", "event: error\n", `data: {"error":{"message":"upstr`} {
				w.decode(t, ok(body+torn)).wantFailure(t, llm.CodeNetwork, "ended early")
			}
		})
	}
}

func TestErrorsInOtherShapes(t *testing.T) {
	failures := []string{
		`{"code":"InternalError","message":"boom"}`, `{"detail":"boom"}`, `{"type":"error","message":"boom"}`,
		`{"error":[{"message":"boom"}]}`, "Internal Server Error: boom",
	}
	eachWire(t, func(t *testing.T, w wire) {
		with := func(data string) outcome {
			return w.decode(t, ok(strings.Join(slices.Insert(w.frames(hello), 2, sse(data)), "")))
		}
		for _, data := range failures {
			with(data).wantFailure(t, llm.CodeUnavailable, "boom;")
		}
		for _, data := range []string{`{"code":0,"message":"Success"}`, `{"type":"notice","code":"slow","message":"Busy"}`, `{"error":[]}`, "ping"} {
			with(data).want(t, helloOutcome)
		}
	})
	for _, data := range append(failures, "Bad Gateway: boom", `{"message":"boom"}`) {
		chatWire.decode(t, ok(chatChunk(`{"content":"Hel"}`, "null")+sse(data)+sse("[DONE]"))).wantFailure(t, llm.CodeUnavailable, "boom;")
	}
}

func TestFinishForCallsThatNeverCame(t *testing.T) {
	req := ask()
	req.Tools = tools("add")
	for _, c := range []struct {
		wire          wire
		usual, reason string
	}{{chatWire, `"stop"`, `"tool_calls"`}, {anthropicWire, `"end_turn"`, `"tool_use"`}} {
		s := serve(ok(strings.Replace(c.wire.body(hello), c.usual, c.reason, 1)))
		generate(t, c.wire.new(s.endpoint()), req).wantFailure(t, llm.CodeUnavailable, "holds no call")
	}
}

func TestReasoningLeftInTheText(t *testing.T) {
	for text, want := range map[string]string{
		"<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>42": "42",
		"<|start|>assistant<|channel|>final<|message|>42":                                        "42",
		"<|channel|>commentary to=functions.add<|message|>{}":                                    "",
		"[THINK]Hm[/THINK]42":                "42",
		"<|channel>thought\nHm<channel|>42":  "42",
		"Hm.\n</think>\n\n42":                "42",
		"[1, 2]":                             "[1, 2]",
		"It ends with </think>, see":         "It ends with </think>, see",
		"So:\n```\n</think>\n```":            "So:\n```\n</think>\n```",
		"As in\n<think>\nHm\n</think>\nthen": "As in\n<think>\nHm\n</think>\nthen",
	} {
		eachWire(t, func(t *testing.T, w wire) {
			for _, pieces := range [][]string{{text}, strings.Split(text, "")} {
				reply, err := w.new(serve(ok(w.body(script{text: pieces}))).endpoint()).Generate(t.Context(), ask(), func(llm.Delta) {})
				if err != nil || reply.Message.Text != want {
					t.Errorf("%q gave %+v, %v", pieces, reply.Message, err)
				}
			}
		})
	}
	const echoed = "Hm\n</think>\n42"
	s := serve(ok(chatWire.body(script{text: []string{echoed}})))
	if got := generate(t, chatWire.new(s.endpoint()), ask(user("Repeat: "+echoed))); got.reply.Message.Text != echoed {
		t.Errorf("a text about the tag became %q", got.reply.Message.Text)
	}
}

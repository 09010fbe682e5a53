package conformance_test

import "testing"

// fuzz checks that any body gives a failure or a reply that agrees with its
// deltas, and that such a reply can be stored and sent back.
func fuzz(f *testing.F, w wire) {
	for _, seed := range []string{w.body(busy), w.body(script{text: []string{"<think>", "a</think> b"}}), w.body(repetitive), w.whole, w.keepAlive + w.failure} {
		f.Add(seed)
	}
	for _, q := range quirks() {
		if q.wire.name == w.name {
			f.Add(q.body)
		}
	}
	f.Fuzz(func(t *testing.T, body string) {
		if got := w.decode(t, ok(body)); got.err == nil {
			checkAgainstFullDecoding(t, w, body)
			message := stored(t, got.reply.Message)
			w.encode(t, ask(message, results(message, "42")))
		}
	})
}

func FuzzChat(f *testing.F) {
	for _, c := range chatCallQuirks {
		f.Add(chatCallsBody(c.pieces))
	}
	fuzz(f, chatWire)
}

func FuzzResponses(f *testing.F) { fuzz(f, responsesWire) }
func FuzzAnthropic(f *testing.F) { fuzz(f, anthropicWire) }
func FuzzGemini(f *testing.F)    { fuzz(f, geminiWire) }
func FuzzOllama(f *testing.F)    { fuzz(f, ollamaWire) }

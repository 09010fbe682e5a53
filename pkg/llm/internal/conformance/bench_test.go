package conformance_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/llm"
)

// A fixedBody is a transport that costs next to nothing.
type fixedBody string

func (f fixedBody) RoundTrip(r *http.Request) (*http.Response, error) {
	if strings.HasSuffix(r.URL.Path, "/api/show") {
		f = shownModel
	}
	_, err := io.Copy(io.Discard, r.Body)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(f)))}, err
}

func (w wire) answering(s script) func(*testing.B, llm.Request) *llm.Message {
	p := w.new(llm.Endpoint{BaseURL: "http://provider.test", Transport: fixedBody(w.body(s))})
	return func(b *testing.B, req llm.Request) *llm.Message {
		reply, err := p.Generate(b.Context(), req, func(llm.Delta) {})
		if err != nil {
			b.Fatal(err)
		}
		return reply.Message
	}
}

// benchmarkPieces reports the time of a piece, which must not grow with their number.
func benchmarkPieces(b *testing.B, reply func(pieces []string) script) {
	for _, w := range wires {
		for _, n := range []int{50_000, 500_000} {
			b.Run(fmt.Sprint(w.name, "/", n), func(b *testing.B) {
				call := w.answering(reply(slices.Repeat([]string{" word", "}{"}, n/2)))
				b.ReportAllocs()
				for b.Loop() {
					call(b, ask())
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/piece")
			})
		}
	}
}

func BenchmarkTokens(b *testing.B) {
	benchmarkPieces(b, func(pieces []string) script { return script{text: pieces} })
}

func BenchmarkArgumentPieces(b *testing.B) {
	benchmarkPieces(b, func(pieces []string) script {
		return script{calls: []call{{"a", "write", slices.Concat([]string{`{"text":"`}, pieces, []string{`"}`})}}}
	})
}

func BenchmarkLargeInput(b *testing.B) {
	input := strings.Repeat("some words and a \"line\" end\n", 4<<20/28)
	for _, w := range wires {
		b.Run(w.name, func(b *testing.B) {
			call := w.answering(hello)
			b.ReportAllocs()
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				call(b, ask(user(input)))
			}
		})
	}
}

func Benchmark200Steps(b *testing.B) {
	for _, w := range wires {
		b.Run(w.name, func(b *testing.B) {
			call := w.answering(busy)
			b.ReportAllocs()
			for b.Loop() {
				req := ask()
				req.Tools = tools("add", "mul")
				for range 200 {
					message := call(b, req)
					req.Messages = append(req.Messages, message, results(message, "42"))
				}
			}
		})
	}
}

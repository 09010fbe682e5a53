package conformance_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// repetitive has lines that differ only in their piece, which are not decoded in full.
var repetitive = script{
	reasoning: []string{"a", "b", "", "c\n", "d"},
	text:      []string{"one", " \"two\"", `\`, "", "größe 🙂", `","x":"`, "\x01", "end"},
	calls:     busy.calls,
}

// checkAgainstFullDecoding relies on no line with a space at its end being taken as a repeat.
func checkAgainstFullDecoding(t *testing.T, w wire, body string) {
	t.Helper()
	got, want := w.decode(t, ok(body)), w.decode(t, ok(strings.ReplaceAll(body, "\n", " \n")))
	if got.want(t, want); got.err == nil && want.err == nil && !cmp.Equal(got.reply.Message.Native, want.reply.Message.Native) {
		t.Errorf("the state is %s, want %s", got.reply.Message.Native, want.reply.Message.Native)
	}
}

func TestRepeatedLinesMayCrossTheEndOfABuffer(t *testing.T) {
	var pieces []string
	for i := range 5000 {
		pieces = append(pieces, strings.Repeat("é", i%7)+repetitive.text[i%len(repetitive.text)])
	}
	eachWire(t, func(t *testing.T, w wire) {
		if got := w.decode(t, ok(w.body(script{text: pieces}))); got.Text != strings.Join(pieces, "") {
			t.Errorf("got %d bytes that differ, and the error %v", len(got.Text), got.err)
		}
	})
}

func TestRepeatedLinesMeanWhatTheySay(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		body := w.body(repetitive)
		if got := w.decode(t, ok(body)); got.Text != strings.Join(repetitive.text, "") || got.Reasoning != "abc\nd" {
			t.Errorf("got %q after %q", got.Text, got.Reasoning)
		}
		for _, piece := range []string{`"end"`, `"\ud83d"`, `"\x"`, "\"\t\"", `"a"b"`, `"a","error":"boom"`, "12", "null", `"open`} {
			checkAgainstFullDecoding(t, w, strings.Replace(body, `"end"`, piece, 1))
		}
		for _, counter := range []string{"1", "02", `"x"`, "-"} {
			varied := strings.ReplaceAll(body, "}\n", `,"sequence_number":7}`+"\n")
			before, after, _ := strings.Cut(varied, `"end"`)
			checkAgainstFullDecoding(t, w, before+`"end"`+strings.Replace(after, ":7}", ":"+counter+"}", 1))
		}
	})
}

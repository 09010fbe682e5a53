package jsontext_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"agentctl/pkg/x/jsontext"
)

func TestEscapes(t *testing.T) {
	for _, c := range []struct{ text, plain, inert string }{
		{"a\"b\\c\n\t\r", `a\"b\\c\n\t\r`, `a\"b\\c\n\t\r`},
		{"\b\f\x1b", `\u0008\u000c\u001b`, `\b\f\u001b`},
		{"\x7f\u009b\u2028", "\x7f\u009b\u2028", `\u007f\u009b\u2028`},
		{"é\xff🙂<", "é\ufffd🙂<", `é\ufffd🙂<`},
		{"中文да\xe4\xb8\"é\u0085", "中文да\ufffd\ufffd\\\"é\u0085", `中文да\ufffd\ufffd\"é\u0085`},
		{"a[0] ##vso[x", "a[0] ##vso[x", `a[0] ##vso\u005bx`},
	} {
		for n := range 130 { // every place in a block
			pad := strings.Repeat("-", n)
			if got := string(jsontext.AppendString(nil, pad+c.text+pad)); got != `"`+pad+c.plain+pad+`"` {
				t.Errorf("AppendString(%q) = %s", c.text, got)
			}
			if got := string(jsontext.AppendInertString(nil, pad+c.text+pad)); got != `"`+pad+c.inert+pad+`"` {
				t.Errorf("AppendInertString(%q) = %s", c.text, got)
			}
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("plain text, \"quoted\" \\ \x00\x7f\u0085 größe \xf0\x9f ##[group]")
	f.Fuzz(func(t *testing.T, text string) {
		plain := string(jsontext.AppendString(nil, text))
		for i, encoded := range []string{plain, string(jsontext.AppendInertString(nil, text)), string(jsontext.AppendInert(nil, plain))} {
			var got string
			if err := json.Unmarshal([]byte(encoded), &got); err != nil || got != string([]rune(text)) {
				t.Errorf("%q became %s: %v", text, encoded, err)
			}
			if i > 0 && (strings.ContainsFunc(encoded, unicode.IsControl) || strings.Contains(encoded, "##[")) {
				t.Errorf("%q is not inert", encoded)
			}
		}
	})
}

func BenchmarkAppendString(b *testing.B) {
	for name, line := range map[string]string{"code": "\tif name := os.Args[1]; name != \"\" { return open(name) }\n", "Chinese": "这是一行中文文本。\n"} {
		text := strings.Repeat(line, 4<<20/len(line))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				jsontext.AppendString(nil, text)
			}
		})
	}
}

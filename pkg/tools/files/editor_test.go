package files

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// Whatever it is given, an edit changes what is not white space exactly as it was told to.
func FuzzEditor(f *testing.F) {
	f.Add("\tif a {\r\n\t\tb  c\r\n\t}\r\n", "  if a {\n    b c\n  ", "  x\n   ", false)
	f.Add("a\u00a0b\xff\n\n", " a b", "\n", false)
	f.Add("k=[secret:key:1] secret\r\r\n", "secret", "x", true)
	solid := func(text string) string { return strings.Join(strings.Fields(text), "") }
	f.Fuzz(func(t *testing.T, before, old, replacement string, all bool) {
		if old == "" || !utf8.ValidString(old) || !utf8.ValidString(replacement) { // as JSON cannot say
			t.Skip()
		}
		e := editor{text: before, crlf: strings.Contains(before, "\r"), masked: true}
		if e.apply(change{withLF(old), withLF(replacement), all}) != nil || e.places > 1 || !utf8.ValidString(before) {
			return
		}
		for at, text := 0, solid(before); at <= len(text); at++ {
			if rest, ok := strings.CutPrefix(text[at:], solid(old)); ok && solid(e.text) == text[:at]+solid(replacement)+rest {
				return
			}
		}
		t.Errorf("%q became %q", before, e.text)
	})
}

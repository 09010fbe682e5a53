package plain_test

import (
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/x/plain"
)

func inChunks(drawn string, size int) string {
	var text strings.Builder
	w := plain.NewWriter(&text)
	for chunk := range slices.Chunk([]byte(drawn), size) {
		_, _ = w.Write(chunk)
	}
	_ = w.Close()
	return text.String()
}

func TestWriter(t *testing.T) {
	for drawn, want := range map[string]string{
		"\x1b[1;31mFAIL\x1b(B\x1b[m é\nrest":                    "FAIL é\nrest",
		"a\n 1%\r 50%\r\x1b[K100%\nb\r":                         "a\n100%\nb",
		"p\x00w\x00\r\x00\n\x00":                                "pw\r\n",
		"dos\r\nline\x1b[0m\r\n":                                "dos\r\nline\r\n",
		"\x1b]8;;http://a\x1b\\link\x1b]8;;\x07 \x1b]open\nend": "link \nend",
		strings.Repeat("x", 200_000):                            strings.Repeat("x", 200_000),
	} {
		for _, size := range []int{1, 3, len(drawn)} {
			if got := inChunks(drawn, size); got != want {
				t.Errorf("%.50q in chunks of %d: got %.50q", drawn, size, got)
			}
		}
	}
}

func FuzzChunksDoNotMatter(f *testing.F) {
	f.Add("a\x1b[1mb\rc\r\n\x1b]0;d\x07")
	f.Fuzz(func(t *testing.T, drawn string) {
		drawn = drawn[:min(len(drawn), 4096)]
		whole := inChunks(drawn, len(drawn)+1)
		if whole != inChunks(drawn, 1) || strings.Contains(whole, "\x1b") || strings.Count(whole, "\n") != strings.Count(drawn, "\n") {
			t.Errorf("%q became %q", drawn, whole)
		}
	})
}

package clip_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"agentctl/pkg/x/clip"
)

func TestTextWithinTheLimitIsKept(t *testing.T) {
	for _, text := range []string{"", "é\n", strings.Repeat("x", clip.Limit)} {
		if got := clip.String(text); got != text {
			t.Errorf("%d bytes became %d", len(text), len(got))
		}
	}
}

func TestLongTextKeepsItsEndsAndSaysWhatWasCut(t *testing.T) {
	text := "start" + strings.Repeat("x", clip.Limit) + "end"
	got := clip.String(text)
	lines := strings.Split(got, "\n")
	if len(lines) != 3 || !strings.HasPrefix(text, lines[0]) || !strings.HasSuffix(text, lines[2]) {
		t.Fatalf("got %d lines, want a start, a note and an end", len(lines))
	}
	if want := fmt.Sprintf("[... %d bytes cut ...]", len(text)-len(lines[0])-len(lines[2])); lines[1] != want {
		t.Errorf("note = %q, want %q", lines[1], want)
	}
	if noted := got + "\nexit code 1"; clip.String(noted) != noted {
		t.Error("clipping again changed the text")
	}
}

func TestBufferAgreesWithStringAtAnyChunkSize(t *testing.T) {
	var numbers []byte
	for i := 0; len(numbers) < 5*clip.Limit; i++ {
		numbers = fmt.Appendf(numbers, "%d€", i)
	}
	for _, length := range []int{1, clip.Limit - 1, clip.Limit, clip.Limit + 1, len(numbers)} {
		for _, size := range []int{1, 7, 4096, clip.Limit + 1, len(numbers)} {
			var buffer clip.Buffer
			for chunk := range slices.Chunk(numbers[:length], size) {
				if n, err := buffer.Write(chunk); n != len(chunk) || err != nil {
					t.Fatalf("Write = %d, %v", n, err)
				}
			}
			if got := buffer.String(); got != clip.String(string(numbers[:length])) || !utf8.ValidString(got) {
				t.Errorf("%d bytes in chunks of %d: differs from String, or is not UTF-8", length, size)
			}
		}
	}
}

func TestRepairStaysWithinTheLimit(t *testing.T) {
	for _, pairs := range []int{clip.Limit / 2, clip.Limit} {
		if got := clip.String(strings.Repeat("a\xff", pairs)); len(got) > clip.Limit || !utf8.ValidString(got) {
			t.Errorf("%d bytes became %d, or are not UTF-8", 2*pairs, len(got))
		}
	}
}

func TestWholeHoldsBackOnlyWhatMayBecomeACharacter(t *testing.T) {
	for text, want := range map[string]string{
		"":              "",
		"aé😀":           "aé😀",
		"\xc3":          "",
		"é\xf0\x9f\x98": "é",
		"a\xff":         "a\xff",
		"a\x98\x80":     "a\x98\x80",
		"\xe2a":         "\xe2a",
	} {
		if got := clip.Whole(text); got != want {
			t.Errorf("Whole(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzIsValid(f *testing.F) {
	for _, piece := range []string{"é世🙂", "\xff", "\xe4\xb8", "\x80\x80\x80\x80", "\xed\xa0\x80", "\xc0\x80", "\xf4\x90\x80\x80"} {
		for before := uint16(2040); before < 2050; before++ { // around the end of a block
			f.Add(before, piece)
		}
	}
	f.Fuzz(func(t *testing.T, before uint16, piece string) {
		text := strings.Repeat("x", int(before)) + piece + strings.Repeat("世", 2000)
		if got := clip.IsValid(text); got != utf8.ValidString(text) {
			t.Errorf("IsValid is %v for %q after %d bytes", got, piece, before)
		}
	})
}

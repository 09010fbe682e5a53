package clip

import (
	"strings"
	"unicode/utf8"

	simd "github.com/segmentio/asm/utf8"
)

// IsValid is utf8.ValidString, but ten times as fast on a long text that is not all ASCII.
func IsValid(text string) bool {
	const blockSize = 2 << 10
	var block []byte // the library takes only bytes, and a copy of all would double the memory
	for len(text) > blockSize {
		block = append(block[:0], Whole(text[:blockSize])...)
		if !simd.Valid(block) {
			return false
		}
		text = text[len(block):]
	}
	return utf8.ValidString(text)
}

// Valid returns text with U+FFFD for each run of bytes that is not UTF-8.
func Valid(text string) string {
	if IsValid(text) { // much faster than the repair's own scan
		return text
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Whole returns text without the first bytes of a character that its end cuts
// short. In a stream, those belong with the next piece.
func Whole(text string) string {
	for at := len(text) - 1; at >= 0 && at > len(text)-utf8.UTFMax; at-- {
		if !utf8.RuneStart(text[at]) {
			continue
		}
		if utf8.FullRuneInString(text[at:]) {
			break
		}
		return text[:at]
	}
	return text
}

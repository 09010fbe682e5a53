package clip

import (
	"strings"
	"unicode/utf8"
)

// Valid returns text with U+FFFD for each run of bytes that is not UTF-8.
func Valid(text string) string {
	if utf8.ValidString(text) { // much faster than the repair's own scan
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

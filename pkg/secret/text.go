package secret

import (
	"bytes"
	"slices"
	"strings"
)

// oneOf returns a function that reports whether a character is among chars.
func oneOf(chars string) func(rune) bool {
	return func(r rune) bool { return strings.ContainsRune(chars, r) }
}

func matchesAny(text string, match func(text, part string) bool, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return match(text, part) })
}

// runLength returns how many bytes at the start of text, up to limit, are letters,
// digits or among extra.
func runLength(text []byte, extra string, limit int) int {
	text = text[:min(len(text), limit)]
	for i, c := range text {
		if !isAlphanumeric(c) && strings.IndexByte(extra, c) < 0 {
			return i
		}
	}
	return len(text)
}

func count(text []byte, is func(byte) bool) (n int) {
	for _, c := range text {
		if is(c) {
			n++
		}
	}
	return n
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func isAlphanumeric(c byte) bool { return isLower(c) || isUpper(c) || isDigit(c) }

func lineLength(text []byte) int {
	if n := bytes.IndexByte(text, '\n'); n >= 0 {
		return n
	}
	return len(text)
}

// Package jsontext appends JSON strings to a buffer. Unlike encoding/json it
// copies a large text once, and costs next to nothing to set up.
package jsontext

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"agentctl/pkg/x/clip"
)

// AppendString appends text as a JSON string, with only the escapes that JSON
// demands. A byte that is not UTF-8 becomes U+FFFD.
func AppendString(dst []byte, text string) []byte { return plainString.quote(dst, text) }

// AppendInertString is AppendString for JSON that may be printed: no terminal
// or CI runner finds a command in it.
func AppendInertString(dst []byte, text string) []byte { return inertString.quote(dst, text) }

// AppendInert appends compact JSON with its strings made inert. All that it
// escapes can only stand in a string, so it need not parse.
func AppendInert(dst []byte, compact string) []byte { return inertJSON.escape(dst, compact) }

// EndsInMarker reports whether a "[" after text would make one of the markers
// that CI runners obey anywhere in a line: "##[", "##vso[", "##teamcity[".
func EndsInMarker(text []byte) bool {
	end := len(text)
	for end > 0 && len(text)-end < len("teamcity") && isLetter(text[end-1]) {
		end--
	}
	return end >= 2 && text[end-1] == '#' && text[end-2] == '#'
}

func isLetter(c byte) bool {
	lower := c | 0x20
	return 'a' <= lower && lower <= 'z'
}

// A style says how each byte of a text is written.
type style struct {
	spellings [256]spelling
	inert     bool // it escapes whatever a terminal, a CI log or JavaScript would act on
}

// A spelling is the one or two bytes that are written for a byte. The zero value
// means that the whole character must be looked at.
type spelling struct {
	bytes  [2]byte
	length uint16
}

// Requests spell \b and \f in full, and recordings hold digests of requests.
var (
	plainString = newStyle(false, "\"\\\n\t\r")
	inertString = newStyle(true, "\"\\\n\t\r\b\f")
	inertJSON   = newStyle(true, "")
)

// newStyle returns a style that writes the bytes of short as a backslash and a letter.
func newStyle(inert bool, short string) *style {
	s := &style{inert: inert}
	for c := int(' '); c < len(s.spellings); c++ {
		s.spellings[c] = spelling{[2]byte{byte(c)}, 1}
	}
	letters := [...]byte{'"': '"', '\\': '\\', '\n': 'n', '\t': 't', '\r': 'r', '\b': 'b', '\f': 'f'}
	for _, c := range short {
		s.spellings[c] = spelling{[2]byte{'\\', letters[c]}, 2}
	}
	if inert {
		for _, firstByte := range []byte{'[', 0x7f, "\u0080"[0], "\u2028"[0], "\uFFFD"[0]} {
			s.spellings[firstByte] = spelling{}
		}
	}
	return s
}

// couldBeObeyed reports whether a terminal, JavaScript or a CI runner could act on r after before.
func couldBeObeyed(before []byte, r rune) bool {
	switch r {
	case '[':
		return EndsInMarker(before)
	case '\u2028', '\u2029', utf8.RuneError:
		return true
	}
	return unicode.IsControl(r)
}

// blockSize is how many bytes of a text are given room at once.
const blockSize = 128

func (s *style) quote(dst []byte, text string) []byte {
	// With room for the usual escapes and for what follows, a large text is never moved.
	dst = grow(dst, len(text)+len(text)/4+min(len(text), blockSize)+2)
	dst = append(dst, '"')
	return append(s.escape(dst, text), '"')
}

func (s *style) escape(dst []byte, text string) []byte {
	if clip.IsValid(text) {
		return s.escapeValid(dst, text)
	}
	for _, r := range text { // which gives U+FFFD for each wrong byte
		dst = s.escapeValid(dst, string(r))
	}
	return dst
}

func (s *style) escapeValid(dst []byte, text string) []byte {
	for text != "" {
		var taken int
		if s.spellings[text[0]].length > 0 {
			dst, taken = s.appendSpellings(dst, text[:min(len(text), blockSize)])
		} else {
			dst, taken = s.appendRune(dst, text)
		}
		text = text[taken:]
	}
	return dst
}

// appendSpellings appends the start of block that has spellings, and returns its length.
// Large texts spend their time here, so a byte takes the same path whether it is escaped or not.
func (s *style) appendSpellings(dst []byte, block string) (_ []byte, taken int) {
	end := len(dst)
	dst = slices.Grow(dst, 2*len(block))
	dst = dst[:cap(dst)]
	for i := range len(block) {
		spelled := &s.spellings[block[i]]
		if spelled.length == 0 {
			return dst[:end], i
		}
		*(*[2]byte)(dst[end : end+2]) = spelled.bytes
		end += int(spelled.length)
	}
	return dst[:end], len(block)
}

// appendRune appends the first character of text, and returns its length.
func (s *style) appendRune(dst []byte, text string) (_ []byte, taken int) {
	r, size := utf8.DecodeRuneInString(text)
	if r < ' ' || s.inert && couldBeObeyed(dst, r) {
		const hex = "0123456789abcdef"
		return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15]), size
	}
	return append(dst, text[:size]...), size
}

// grow is slices.Grow without its clearing of a large buffer. That touches every page,
// used or not, and the garbage collector spins until it is done.
func grow(dst []byte, room int) []byte {
	if room > 2*cap(dst) {
		return append(make([]byte, 0, len(dst)+room), dst...)
	}
	return slices.Grow(dst, room)
}

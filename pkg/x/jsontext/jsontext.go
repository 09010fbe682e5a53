// Package jsontext appends JSON strings to a buffer. Unlike encoding/json it
// copies a large text once, and costs nothing to set up.
package jsontext

import (
	"encoding/binary"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A style says what is escaped besides the control characters of ASCII.
type style struct {
	quotes bool // quotation marks and backslashes
	inert  bool // whatever a terminal, a CI log or JavaScript would act on
}

// AppendString appends text as a JSON string, with only the escapes that JSON
// demands. A byte that is not UTF-8 becomes U+FFFD.
func AppendString(dst []byte, text string) []byte { return style{quotes: true}.quote(dst, text) }

// AppendInertString is AppendString for JSON that may be printed: no terminal
// or CI runner finds a command in it.
func AppendInertString(dst []byte, text string) []byte {
	return style{quotes: true, inert: true}.quote(dst, text)
}

// AppendInert appends compact JSON with its strings made inert. All that it
// escapes can only stand in a string, so it need not parse.
func AppendInert(dst []byte, compact string) []byte { return style{inert: true}.escape(dst, compact) }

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

func (s style) quote(dst []byte, text string) []byte {
	const closingRoom = 64 // so that what follows a large text fits without moving it
	dst = append(slices.Grow(dst, len(text)+len(text)/8+closingRoom), '"')
	return append(s.escape(dst, text), '"')
}

func (s style) escape(dst []byte, text string) []byte {
	for {
		dst, text = s.appendCommon(dst, text)
		if text == "" {
			return dst
		}
		r, size := utf8.DecodeRuneInString(text)
		if isNeverEscaped(r) {
			size = skipLetters(text, size)
			dst = append(dst, text[:size]...)
		} else {
			dst = s.appendRune(dst, r)
		}
		text = text[size:]
	}
}

// isNeverEscaped reports whether r is a character beyond ASCII that every style copies as it is.
func isNeverEscaped(r rune) bool {
	switch r {
	case '\u2028', '\u2029', utf8.RuneError:
		return false
	}
	return r > '\u009f'
}

// skipLetters passes the characters of two and three bytes that most scripts
// are written in, without decoding them.
func skipLetters(text string, i int) int {
	for i+2 < len(text) && text[i+1]&0xc0 == 0x80 {
		switch lead := text[i]; {
		case 0xc3 <= lead && lead <= 0xdf:
			i += 2
		case 0xe3 <= lead && lead <= 0xec && text[i+2]&0xc0 == 0x80:
			i += 3
		default:
			return i
		}
	}
	return i
}

// shortEscapes has the letter that follows the backslash, for the bytes that texts are full of.
var shortEscapes = [256]byte{'\n': 'n', '\t': 't', '\r': 'r', '"': '"', '\\': '\\'}

// appendCommon appends the start of text that has only plain ASCII and shortEscapes, and
// returns the rest. It is what large texts spend their time in, so it reads eight bytes at once.
func (s style) appendCommon(dst []byte, text string) (_ []byte, rest string) {
	for len(text) >= 8 {
		word := binary.LittleEndian.Uint64([]byte(text[:8]))
		if !hasSpecial(word) {
			dst = binary.LittleEndian.AppendUint64(dst, word)
			text = text[8:]
			continue
		}
		for i := range 8 {
			c := text[i]
			switch letter := shortEscapes[c]; {
			case letter != 0 && s.quotes:
				dst = append(dst, '\\', letter)
			case isPlain(c):
				dst = append(dst, c)
			default:
				return dst, text[i:]
			}
		}
		text = text[8:]
	}
	plain := 0
	for plain < len(text) && isPlain(text[plain]) {
		plain++
	}
	return append(dst, text[:plain]...), text[plain:]
}

// hasSpecial reports whether any of the eight bytes of word is not plain.
func hasSpecial(word uint64) bool {
	const each = 0x0101010101010101
	// A subtraction sets a byte's top bit if it was too small. A borrow
	// can mark a byte wrongly, but only after one that is rightly marked.
	outsidePrintable := word | (word + each) | (word - each*' ')
	punctuation := ((word ^ each*'"') - each) | ((word ^ each*'\\') - each) | ((word ^ each*'[') - each)
	return (outsidePrintable|punctuation)&(each*0x80) != 0
}

// isPlain reports whether c is printable ASCII that no style escapes.
func isPlain(c byte) bool {
	switch c {
	case '"', '\\', '[':
		return false
	}
	return ' ' <= c && c <= '~'
}

// couldBeObeyed reports whether a terminal, JavaScript or a CI runner could act on r after before.
func couldBeObeyed(before []byte, r rune) bool {
	if r == '[' {
		return EndsInMarker(before)
	}
	return unicode.IsControl(r) || r >= '\u2028'
}

func (s style) appendRune(dst []byte, r rune) []byte {
	if s.quotes {
		switch {
		case r < utf8.RuneSelf && shortEscapes[r] != 0:
			return append(dst, '\\', shortEscapes[r])
		// Requests spell these two in full, and recordings hold digests of requests.
		case r == '\b' && s.inert:
			return append(dst, `\b`...)
		case r == '\f' && s.inert:
			return append(dst, `\f`...)
		}
	}
	if r < ' ' || s.inert && couldBeObeyed(dst, r) {
		const hex = "0123456789abcdef"
		return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
	}
	return utf8.AppendRune(dst, r)
}

package input

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrOtherEncoding is why text cannot be decoded without loss.
var ErrOtherEncoding = errors.New("it has bytes that do not fit --encoding; name the encoding that it was saved in")

// An Encoding names what text was saved in, as web browsers do. The zero value is UTF-8.
type Encoding string

// Check returns an error if e is not known.
func (e Encoding) Check() error {
	if e != "" && e.lookUp() == nil {
		return fmt.Errorf("unknown --encoding %q; use a name such as latin1, windows-1252, shift_jis, gbk or utf-16le", e)
	}
	return nil
}

func (e Encoding) lookUp() encoding.Encoding {
	found, _ := htmlindex.Get(strings.Replace(strings.ToLower(string(e)), "latin-", "latin", 1))
	if found == encoding.Replacement { // which discards all text
		return nil
	}
	return found
}

// Decoder turns text into UTF-8. A byte-order mark overrules e, and is dropped.
// Text that should be UTF-8 already is left for the caller to judge.
func (e Encoding) Decoder() transform.Transformer {
	found := e.lookUp()
	if found == nil || found == unicode.UTF8 {
		return unicode.BOMOverride(transform.Nop)
	}
	return unicode.BOMOverride(transform.Chain(found.NewDecoder(), lossless{}))
}

// lossless fails where a decoder has put U+FFFD for bytes that it could not read.
type lossless struct{ transform.NopResetter }

func (lossless) Transform(dst, src []byte, atEOF bool) (int, int, error) {
	if bytes.Contains(src, []byte("\uFFFD")) {
		return 0, 0, ErrOtherEncoding
	}
	return transform.Nop.Transform(dst, src, atEOF)
}

// escapeInvalid writes each byte that is not UTF-8 as \xFC.
func escapeInvalid(text string) string {
	escaped := make([]byte, 0, len(text)+len(text)/8)
	for len(text) > 0 {
		char, size := utf8.DecodeRuneInString(text)
		if char == utf8.RuneError && size == 1 {
			const digits = "0123456789ABCDEF"
			escaped = append(escaped, '\\', 'x', digits[text[0]>>4], digits[text[0]&0xF])
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return string(escaped)
}

package grep

import (
	"encoding/binary"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A literal is a text that every match contains. It may be empty.
type literal struct {
	text   []byte
	folded bool // text is to be found in what appendLower gives
}

func requiredLiteral(re *syntax.Regexp) literal {
	var longest literal
	switch re.Op {
	case syntax.OpLiteral:
		folded := re.Flags&syntax.FoldCase != 0
		// U+FFFD also matches any invalid byte, and K and S have a third case beyond ASCII.
		for run := range strings.FieldsFuncSeq(string(re.Rune), func(r rune) bool {
			return r == utf8.RuneError || folded && (r > unicode.MaxASCII || strings.ContainsRune("KkSs", r))
		}) {
			if len(run) > len(longest.text) {
				longest = literal{text: []byte(run), folded: folded}
			}
		}
		if folded {
			longest.text = appendLower(nil, longest.text)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if required := requiredLiteral(sub); len(required.text) > len(longest.text) {
				longest = required
			}
		}
	}
	return longest
}

// appendLower sets the bit that makes an ASCII letter lower case in every byte.
// That merges some other characters too, which a filter can afford.
func appendLower(lowered, text []byte) []byte {
	for ; len(text) >= 8; text = text[8:] {
		lowered = binary.LittleEndian.AppendUint64(lowered, binary.LittleEndian.Uint64(text)|0x2020202020202020)
	}
	for _, b := range text {
		lowered = append(lowered, b|0x20)
	}
	return lowered
}

package grep

import (
	"bytes"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxLiterals = 8 // beyond that, the DFA alone is quicker

// A literal is a text that a match may have to contain.
type literal struct {
	text   []byte
	folded bool // text is to be found in what appendLower gives
	next   int  // where in the current block it was last found
}

// required returns literals of which every match contains one. At worst that is
// the empty one.
func required(re *syntax.Regexp) []literal {
	best := []literal{{}}
	consider := func(literals ...literal) {
		if len(literals) <= maxLiterals && shortest(literals) > shortest(best) {
			best = literals
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		folded := re.Flags&syntax.FoldCase != 0
		isUnsafe := func(r rune) bool {
			// U+FFFD also matches any invalid byte, and K and S have a third case beyond ASCII.
			foldsBeyondASCII := r > unicode.MaxASCII || strings.ContainsRune("KkSs", r)
			return r == utf8.RuneError || folded && foldsBeyondASCII
		}
		for run := range strings.FieldsFuncSeq(string(re.Rune), isUnsafe) {
			text := []byte(run)
			if folded {
				text = appendLower(nil, text)
			}
			consider(literal{text: text, folded: folded})
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			consider(required(sub)...)
		}
	case syntax.OpAlternate:
		var all []literal
		for _, sub := range re.Sub {
			all = append(all, required(sub)...)
		}
		consider(all...)
	}
	return best
}

func shortest(literals []literal) int {
	return len(slices.MinFunc(literals, func(a, b literal) int { return len(a.text) - len(b.text) }).text)
}

// A filter skips the lines of a block that hold none of its literals.
type filter struct {
	literals       []literal
	block, lowered []byte
}

func (f *filter) reset(block []byte) {
	f.block = block
	f.lowered = f.lowered[:0]
	for i := range f.literals {
		f.literals[i].next = -1
		if f.literals[i].folded && len(f.lowered) == 0 {
			f.lowered = appendLower(f.lowered, block)
		}
	}
}

// next returns the offset of the first literal at or after from, or the length of
// the block. from must not decrease.
func (f *filter) next(from int) int {
	first := len(f.block)
	for i := range f.literals {
		l := &f.literals[i]
		haystack := f.block
		if l.folded {
			haystack = f.lowered
		}
		if l.next < from {
			l.next = len(haystack)
			if at := bytes.Index(haystack[from:], l.text); at >= 0 {
				l.next = from + at
			}
		}
		first = min(first, l.next)
	}
	return first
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

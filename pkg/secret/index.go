package secret

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"strings"
)

// A pattern is a known value, or the fixed start of a form.
type pattern struct {
	anchor string // three bytes or more
	kind   string
	find   finder // nil for a known value, which is all anchor
}

// A span is where a secret stands in a text.
type span struct {
	anchor     int // where its pattern begins, at or before start
	start, end int
	kind       string
}

// An index finds all its patterns in one pass. It never changes.
type index struct {
	patterns []pattern // sorted, so that those with a common start are neighbours
	// pairs marks the first and the second pair of bytes of each anchor. One of
	// the two is at an even offset, so only half of a text's pairs are looked up.
	pairs [1 << 16]uint8
}

const firstPair, secondPair = 1, 2

func newIndex(patterns []pattern) *index {
	x := &index{patterns: patterns}
	slices.SortStableFunc(patterns, func(a, b pattern) int { return strings.Compare(a.anchor, b.anchor) })
	for _, p := range patterns {
		head := []byte(p.anchor[:3])
		x.pairs[pairAt(head, 0)] |= firstPair
		x.pairs[pairAt(head, 1)] |= secondPair
	}
	return x
}

func pairAt(text []byte, at int) uint16 { return binary.LittleEndian.Uint16(text[at:]) }

// next returns the first offset, from at, where an anchor may begin. The last two
// of a text always may.
func (x *index) next(text []byte, at int) int {
	const block = 16
	for at+2 < len(text) {
		for ; at+block+2 <= len(text); at += block {
			b := (*[block]byte)(text[at+1:])
			if x.pairs[pairAt(b[:], 0)]|x.pairs[pairAt(b[:], 2)]|x.pairs[pairAt(b[:], 4)]|x.pairs[pairAt(b[:], 6)]|
				x.pairs[pairAt(b[:], 8)]|x.pairs[pairAt(b[:], 10)]|x.pairs[pairAt(b[:], 12)]|x.pairs[pairAt(b[:], 14)] != 0 {
				break
			}
		}
		for end := min(at+block, len(text)-2); at < end; at++ {
			if x.pairs[pairAt(text, at)]&firstPair != 0 && x.pairs[pairAt(text, at+1)]&secondPair != 0 {
				return at
			}
		}
	}
	return at
}

// findAll returns where x's patterns stand in a whole text.
func (x *index) findAll(text []byte) []span {
	s := scan{index: x, text: text}
	s.run(0)
	return s.spans
}

// A scan is one pass over a text.
type scan struct {
	*index
	text []byte
	// more means that the text goes on.
	more bool
	// withForms, if set, is asked whether a form that was found counts.
	withForms func() bool
	// noForms means that only known values count.
	noForms bool
	spans   []span
}

// run fills in the spans after from, and returns the offset up to which no more
// text can change them.
func (s *scan) run(from int) (settled int) {
	for at := s.next(s.text, from); at < len(s.text); at = s.next(s.text, at+1) {
		open := s.try(at)
		if !open || !s.more {
			continue
		}
		if last := s.last(); last.end > at {
			if last.end-last.start >= maxSecretLength {
				continue // or a value that overlaps itself could hold back a whole stream
			}
			// The open match overlaps the last span, so that one is not settled either.
			at = last.anchor
			s.spans = s.spans[:len(s.spans)-1]
		}
		return at
	}
	return len(s.text)
}

// try adds the secrets whose anchors begin at an offset, and reports whether more
// text could add to them.
func (s *scan) try(at int) (open bool) {
	candidates := s.patterns
	for depth := 0; len(candidates) > 0; depth++ {
		for ; len(candidates) > 0 && len(candidates[0].anchor) == depth; candidates = candidates[1:] {
			open = s.match(candidates[0], at) || open
		}
		if at+depth == len(s.text) {
			return open || len(candidates) > 0
		}
		c := s.text[at+depth]
		candidates = candidates[sort.Search(len(candidates), func(i int) bool { return candidates[i].anchor[depth] >= c }):]
		candidates = candidates[:sort.Search(len(candidates), func(i int) bool { return candidates[i].anchor[depth] > c })]
	}
	return open
}

func (s *scan) match(p pattern, at int) (open bool) {
	after := at + len(p.anchor)
	if p.find == nil {
		s.add(span{at, at, after, p.kind})
		return false
	}
	last := s.last()
	isInLastSpan := last.start <= at && at < last.end
	if s.noForms || isInLastSpan {
		return false
	}
	if isAlphanumeric(p.anchor[0]) && !startsWord(s.text, at) {
		return false
	}
	start, end, open := p.find(s.text[after:])
	if end > 0 {
		s.noForms = s.withForms != nil && !s.withForms()
		if !s.noForms {
			s.add(span{at, after + start, after + end, p.kind})
		}
	}
	return open
}

// add joins secrets that overlap, so that no part of either shows.
func (s *scan) add(found span) {
	if last := s.last(); found.start < last.end {
		s.spans[len(s.spans)-1] = span{last.anchor, min(last.start, found.start), max(last.end, found.end), last.kind}
	} else {
		s.spans = append(s.spans, found)
	}
}

func (s *scan) last() span {
	if len(s.spans) == 0 {
		return span{}
	}
	return s.spans[len(s.spans)-1]
}

// lookBehind is how many bytes before an anchor startsWord reads.
const lookBehind = len(`\u00AB`)

// escapes are the starts of those that end in a letter or a digit, with their whole lengths.
var escapes = []struct {
	start  string
	length int
}{{`\`, 2}, {"%", 3}, {`\x`, 4}, {`\0`, 4}, {`\2`, 4}, {`\3`, 4}, {`\u`, 6}}

// startsWord also holds after an escape such as \n, \xAB or %3D, or a colour in a saved log.
func startsWord(text []byte, at int) bool {
	switch {
	case at == 0, !isAlphanumeric(text[at-1]):
		return true
	case at == 1:
		return false
	}
	for _, escape := range escapes {
		if at >= escape.length && bytes.HasPrefix(text[at-escape.length:], []byte(escape.start)) {
			return true
		}
	}
	return text[at-2] == '[' || isDigit(text[at-2]) && text[at-1] == 'm'
}

package wire

import "strings"

// A Span is the part of a reply's text or reasoning that a decoder must send
// back, such as one block. It points into the Builder's copy.
type Span struct {
	source *strings.Builder
	ranges []byteRange
}

type byteRange struct{ start, end int }

// add notes that the last n bytes of source belong to the span, which may be nil.
func (s *Span) add(source *strings.Builder, n int) {
	if s == nil {
		return
	}
	s.source = source
	added := byteRange{start: source.Len() - n, end: source.Len()}
	if last := len(s.ranges) - 1; last >= 0 && s.ranges[last].end == added.start {
		s.ranges[last].end = added.end
	} else {
		s.ranges = append(s.ranges, added)
	}
}

// Empty reports whether nothing has been added.
func (s *Span) Empty() bool { return len(s.ranges) == 0 }

func (s *Span) String() string {
	parts := make([]string, len(s.ranges))
	for i, r := range s.ranges {
		parts[i] = s.source.String()[r.start:r.end]
	}
	return strings.Join(parts, "")
}

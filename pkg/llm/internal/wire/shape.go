package wire

import (
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A shape is the fast path for tokens. Most lines of a stream repeat the line
// before, but for one piece of text and perhaps a counter or a time. A shape is the
// template of such a line. A line that matches it skips the [Decoder], and its piece
// goes where the decoder put the piece of the line that the shape was learned from.
//
// This about halves the CPU time of a whole process that streams 50,000 tokens, on
// every wire. The "tokens" load of BenchmarkPeer in cmd/agentctl is such a run.
type shape struct {
	fixed   []string // the text before, between and after the values that vary; nil if there is no shape
	pieceAt int      // which of those values is the piece
	use     pieceUse
}

// A pieceUse records a decoder's call of [Builder.Text] or [Builder.Reasoning].
type pieceUse struct {
	piece     gjson.Result
	bytes     int // that the piece added to the reply
	reasoning bool
	into      *Span
}

// takeRepeats takes lines from the start of text without decoding them, for as long as
// they match the shape or only frame an event. It returns the rest of text.
func (s *stream) takeRepeats(ctx context.Context, text []byte) (rest []byte, err error) {
	if s.shape.fixed == nil || s.builder.ended {
		return text, nil
	}
	if s.pending.Len() > 0 || s.inErrorEvent {
		return text, nil
	}
	for err == nil {
		if hasPrefix(text, "\n") {
			s.inEvent = false
			text = text[1:]
		}
		if s.eventLine != "" && hasPrefix(text, s.eventLine) {
			s.inEvent = true
			text = text[len(s.eventLine):]
		}
		quoted, after := s.shape.match(text)
		if quoted == nil {
			break
		}
		text = after
		s.builder.repeat(&s.shape.use, string(quoted))
		s.decoded = 0
		s.inEvent = false
		if err = s.afterModelData(); err == nil {
			err = ctx.Err()
		}
	}
	return text, err
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// learnShape is called after each decoded payload, which added growth bytes to the
// reply. Any payload may change what the old shape means, so that is dropped.
func (s *stream) learnShape(payload gjson.Result, growth int) {
	s.shape.fixed = nil
	s.decoded++
	heldOnlyPiece := growth > 0 && growth == s.builder.lastUse.bytes
	// Learning takes time, so it is tried less and less often while no line matches.
	isPowerOfTwo := s.decoded&(s.decoded-1) == 0
	if !heldOnlyPiece || s.builder.finished || !isPowerOfTwo {
		return
	}
	before, after, _ := strings.Cut(s.line, payload.Raw)
	field := strings.TrimSpace(before)
	startsLine := field == "" || field == "data:"
	endsLine := after == "\n" || after == "\r\n"
	if startsLine && endsLine {
		s.shape.learn(s.line, len(before)-payload.Index, s.builder.lastUse, payload)
	}
}

// learn takes the shape of line, whose payload starts at offset.
func (s *shape) learn(line string, offset int, use pieceUse, payload gjson.Result) {
	values := []gjson.Result{use.piece}
	for key, value := range payload.ForEach {
		switch key.Str {
		case "sequence_number", "created", "created_at", "obfuscation": // no decoder reads these
			values = append(values, value)
		}
	}
	slices.SortFunc(values, func(a, b gjson.Result) int { return a.Index - b.Index })
	*s = shape{use: use}
	end := 0
	for i, value := range values {
		start := offset + value.Index
		if start < end || !strings.HasPrefix(line[start:], value.Raw) {
			*s = shape{}
			return
		}
		if value.Index == use.piece.Index {
			s.pieceAt = i
		}
		s.fixed = append(s.fixed, line[end:start])
		end = start + len(value.Raw)
	}
	s.fixed = append(s.fixed, line[end:])
}

// match returns the piece in the first line of text, as a JSON string, and what follows
// that line. Both are nil if the line has another shape, or is not whole.
func (s *shape) match(text []byte) (quoted, rest []byte) {
	for i, fixed := range s.fixed {
		if !hasPrefix(text, fixed) {
			return nil, nil
		}
		text = text[len(fixed):]
		if i == len(s.fixed)-1 {
			break
		}
		n := scalarLength(text)
		if n == 0 {
			return nil, nil
		}
		if i == s.pieceAt {
			quoted = text[:n]
		}
		text = text[n:]
	}
	if len(quoted) <= len(`""`) || quoted[0] != '"' {
		return nil, nil
	}
	return quoted, text
}

// scalarLength returns the length of the valid string or whole number that data
// starts with, or 0.
func scalarLength(data []byte) int {
	if len(data) == 0 {
		return 0
	}
	switch data[0] {
	case '"':
		return stringLength(data)
	case '0':
		return 1 // JSON allows no digit after a leading zero
	}
	n := 0
	for n < len(data) && '0' <= data[n] && data[n] <= '9' {
		n++
	}
	return n
}

// stringLength is scalarLength for data that starts with a quote.
func stringLength(data []byte) int {
	hasEscapes := false
	for i := 1; i < len(data) && data[i] >= ' '; i++ {
		switch data[i] {
		case '\\':
			hasEscapes = true
			i++
		case '"':
			if hasEscapes && !gjson.ValidBytes(data[:i+1]) {
				return 0
			}
			return i + 1
		}
	}
	return 0
}

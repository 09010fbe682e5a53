package wire

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A shape is a line that held one piece of text or reasoning and nothing else
// new. Most lines of a stream differ from the last such line only in that piece
// and in a counter or a time, and comparing is several times faster than decoding.
type shape struct {
	fixed   []string // what lies round the values that vary
	pieceAt int      // which of those values is the piece
	use     pieceUse
}

// A pieceUse is what a decoder did with a piece.
type pieceUse struct {
	piece     gjson.Result
	bytes     int
	reasoning bool
	into      *Span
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
		s.fixed, end = append(s.fixed, line[end:start]), start+len(value.Raw)
	}
	s.fixed = append(s.fixed, line[end:])
}

// match returns the piece in line as a JSON string, or nil if line has another shape.
func (s *shape) match(line []byte) (quoted []byte) {
	for i, fixed := range s.fixed {
		if len(line) < len(fixed) || string(line[:len(fixed)]) != fixed {
			return nil
		}
		if line = line[len(fixed):]; i < len(s.fixed)-1 {
			n := scalarLength(line)
			if n == 0 {
				return nil
			}
			if i == s.pieceAt {
				quoted = line[:n]
			}
			line = line[n:]
		}
	}
	if len(line) > 0 || len(quoted) <= len(`""`) || quoted[0] != '"' {
		return nil
	}
	return quoted
}

// scalarLength returns the length of the valid string or whole number that data
// starts with, or 0.
func scalarLength(data []byte) (n int) {
	if len(data) == 0 || data[0] != '"' {
		for n < len(data) && data[n]-'0' <= 9 && (n == 0 || data[0] != '0') {
			n++
		}
		return n
	}
	escapes := false
	for n = 1; n < len(data) && data[n] >= ' '; n++ {
		if data[n] == '\\' {
			escapes = true
			n++
		} else if data[n] == '"' {
			if escapes && !gjson.ValidBytes(data[:n+1]) {
				break
			}
			return n + 1
		}
	}
	return 0
}

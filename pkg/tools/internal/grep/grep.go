// Package grep finds the lines that match a regular expression, at the speed of
// reading them. Package regexp takes many times longer on most patterns, so this
// one runs regexp's own programs through a literal filter and a lazy DFA.
//
// [Compile] a pattern once, and give each goroutine its own [Pattern.Matcher].
package grep

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"regexp/syntax"
	"slices"
)

const (
	blockSize = 64 << 10
	// MaxLine is the length of the longest line that can be searched.
	MaxLine = 32 << 20
)

// A Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	program  *syntax.Prog
	literals []literal
}

// Compile reads an expression in the syntax of package regexp.
func Compile(expression string) (*Pattern, error) {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	parsed = parsed.Simplify()
	program, err := syntax.Compile(parsed)
	if err != nil {
		return nil, err
	}
	return &Pattern{program: program, literals: required(parsed)}, nil
}

// A Matcher searches one text at a time, and gets faster as it goes.
type Matcher struct {
	dfa    *dfa
	filter filter
	block  []byte
}

// Matcher returns a Matcher for one goroutine.
func (p *Pattern) Matcher() *Matcher {
	return &Matcher{dfa: newDFA(p.program), filter: filter{literals: slices.Clone(p.literals)}, block: make([]byte, blockSize)}
}

// Search calls found for each matching line until it returns false. Lines are
// numbered from 1 and come without their LF or CRLF; at is near the end of the
// first match. A line of over 32 MiB is an error.
func (m *Matcher) Search(ctx context.Context, text io.Reader, found func(number int, line []byte, at int) bool) error {
	blocks := bufio.NewScanner(text)
	blocks.Buffer(m.block, MaxLine)
	blocks.Split(wholeLines)
	for number := 1; blocks.Scan(); {
		block := blocks.Bytes()
		counted := 0 // the offset up to which lines have been counted
		m.filter.reset(block)
		for from := 0; from < len(block); {
			candidate := m.filter.next(from)
			if candidate == len(block) {
				break
			}
			start := from + bytes.LastIndexByte(block[from:candidate], '\n') + 1
			line, _, _ := bytes.Cut(block[start:], []byte("\n"))
			from = start + len(line) + 1
			line = bytes.TrimSuffix(line, []byte("\r"))
			at, err := m.dfa.match(ctx, line)
			if err != nil {
				return err
			}
			if at >= 0 {
				number += bytes.Count(block[counted:start], []byte("\n"))
				counted = start
				if !found(number, line, at) {
					return nil
				}
			}
		}
		number += bytes.Count(block[counted:], []byte("\n"))
	}
	return blocks.Err()
}

// wholeLines is a bufio.SplitFunc that takes all the complete lines there are.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	end := len(data)
	if !atEOF {
		if bytes.IndexByte(data, '\n') < 0 { // far quicker than a search from the end
			return 0, nil, nil
		}
		end = bytes.LastIndexByte(data, '\n') + 1
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

package grep

import (
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	maxSteps = 20_000 // remembered before all are forgotten, which bounds memory
	edge     = -1     // the character before and after a line
)

// A dfa tells whether a line matches. It builds its states as the text asks for them.
type dfa struct {
	program *syntax.Prog
	states  map[string]*state
	start   *state
	matched *state
	steps   int
}

// A state is the set of places in the program that the text so far has reached.
type state struct {
	ascii    [utf8.RuneSelf]*state
	atEnd    *state
	other    map[rune]*state
	waiting  []uint32
	previous rune // edge, or a stand-in for a word or other character
}

func newDFA(program *syntax.Prog) *dfa {
	d := &dfa{program: program, matched: new(state)}
	d.forget()
	return d
}

func (d *dfa) forget() {
	d.states = map[string]*state{}
	d.start = &state{previous: edge}
	d.steps = 0
}

// match returns the offset at which the first match ends, or -1.
func (d *dfa) match(ctx context.Context, line []byte) (int, error) {
	s := d.start
	for i := 0; ; {
		// A step into a match is never stored in ascii, so this loop need not look for one.
		for ; i < len(line) && line[i] < utf8.RuneSelf && s.ascii[line[i]] != nil; i++ {
			s = s.ascii[line[i]]
		}
		char, size, next := rune(edge), 0, s.atEnd
		if i < len(line) {
			char, size = utf8.DecodeRune(line[i:])
			next = s.other[char]
		}
		if next == nil {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			next = d.step(s, char)
			d.remember(s, char, next)
		}
		switch {
		case next == d.matched:
			return i, nil
		case char == edge:
			return -1, nil
		}
		s = next
		i += size
	}
}

func (d *dfa) remember(from *state, char rune, to *state) {
	switch {
	case char == edge:
		from.atEnd = to
	case char < utf8.RuneSelf && to != d.matched:
		from.ascii[char] = to
	case from.other == nil:
		from.other = map[rune]*state{char: to}
	default:
		from.other[char] = to
	}
}

// step returns the state after char, or matched if a match ends before it.
func (d *dfa) step(from *state, char rune) *state {
	d.steps++
	if d.steps > maxSteps {
		d.forget()
	}
	holds := syntax.EmptyOpContext(from.previous, char)
	seen := make([]bool, len(d.program.Inst))
	var waiting []uint32
	for todo := append(slices.Clone(from.waiting), uint32(d.program.Start)); len(todo) > 0; {
		at := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if seen[at] {
			continue
		}
		seen[at] = true
		switch instruction := &d.program.Inst[at]; instruction.Op {
		case syntax.InstMatch:
			return d.matched
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, instruction.Out, instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			todo = append(todo, instruction.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(instruction.Arg)&^holds == 0 {
				todo = append(todo, instruction.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if instruction.MatchRune(char) {
				waiting = append(waiting, instruction.Out)
			}
		}
	}
	slices.Sort(waiting)
	return d.intern(slices.Compact(waiting), char)
}

// intern returns the one state for these places after char, and makes it if it is new.
func (d *dfa) intern(waiting []uint32, char rune) *state {
	previous := byte(' ')
	if syntax.IsWordChar(char) {
		previous = 'a'
	}
	key := []byte{previous}
	for _, at := range waiting {
		key = binary.AppendUvarint(key, uint64(at))
	}
	s := d.states[string(key)]
	if s == nil {
		s = &state{waiting: waiting, previous: rune(previous)}
		d.states[string(key)] = s
	}
	return s
}

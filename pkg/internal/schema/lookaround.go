package schema

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// maxPatternSteps bounds the work for each character of a text.
const maxPatternSteps = 2000

// lookaround returns the check of a pattern that package regexp refuses because it
// looks ahead or behind, as those of Zod and Pydantic do. Each such group is parsed
// as a named one.
func lookaround(pattern string) (*predicate, error) {
	groups := map[string]string{"(?=": "(?P<_ahead>", "(?!": "(?P<_notAhead>", "(?<=": "(?P<_behind>", "(?<!": "(?P<_notBehind>"}
	named := regexp.MustCompile(`\\.|\[(\\.|[^\]])*]|\(\?<?[=!]`).ReplaceAllStringFunc(pattern, func(token string) string {
		return cmp.Or(groups[token], token)
	})
	// JavaScript writes \u00e9 for \x{00e9}.
	named = regexp.MustCompile(`\\u[[:xdigit:]]{4}|\\.`).ReplaceAllStringFunc(named, func(escape string) string {
		if len(escape) == len(`\u00e9`) {
			return `\x{` + escape[2:] + `}`
		}
		return escape
	})
	tree, err := syntax.Parse(named, syntax.Perl)
	if err != nil {
		return nil, fmt.Errorf("the pattern %.100q cannot be checked: %w", pattern, err)
	}
	tree = tree.Simplify()
	return ofStrings("a match of the pattern "+pattern, func(text string) bool {
		m := matcher{text: []rune(text), steps: maxPatternSteps * (len(text) + 100)}
		return len(m.ends(tree, m.everywhere())) > 0 && m.steps > 0
	}), nil
}

// A matcher follows all ways through a pattern at once, as sorted positions in text.
type matcher struct {
	text  []rune
	steps int // that are left
}

func (m *matcher) everywhere() []int {
	all := make([]int, len(m.text)+1)
	for i := range all {
		all[i] = i
	}
	return all
}

// ends returns where a match of re that begins at one of starts can end.
func (m *matcher) ends(re *syntax.Regexp, starts []int) (ends []int) {
	if m.steps -= len(starts); m.steps <= 0 || len(starts) == 0 {
		return nil
	}
	switch re.Op {
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			starts = m.ends(sub, starts)
		}
		return starts
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			ends = append(ends, m.ends(sub, starts)...)
		}
	case syntax.OpQuest:
		ends = slices.Concat(starts, m.ends(re.Sub[0], starts))
	case syntax.OpStar:
		ends = m.repeat(re.Sub[0], starts)
	case syntax.OpPlus:
		ends = m.repeat(re.Sub[0], m.ends(re.Sub[0], starts))
	case syntax.OpCapture:
		return m.group(re, starts)
	default:
		for _, at := range starts {
			if width, ok := m.leaf(re, at); ok {
				ends = append(ends, at+width)
			}
		}
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

func (m *matcher) repeat(re *syntax.Regexp, starts []int) (ends []int) {
	for seen := map[int]bool{}; len(starts) > 0; {
		for _, at := range starts {
			seen[at], ends = true, append(ends, at)
		}
		starts = keep(m.ends(re, starts), func(at int) bool { return !seen[at] })
	}
	return ends
}

func (m *matcher) group(re *syntax.Regexp, starts []int) []int {
	positive := !strings.HasPrefix(re.Name, "_not")
	switch re.Name {
	case "_ahead", "_notAhead":
		return keep(starts, func(at int) bool { return len(m.ends(re.Sub[0], []int{at})) > 0 == positive })
	case "_behind", "_notBehind":
		ends := m.ends(re.Sub[0], m.everywhere())
		return keep(starts, func(at int) bool {
			_, found := slices.BinarySearch(ends, at)
			return found == positive
		})
	}
	return m.ends(re.Sub[0], starts)
}

func (m *matcher) leaf(re *syntax.Regexp, at int) (width int, ok bool) {
	before, next := rune(-1), rune(-1)
	if at > 0 {
		before = m.text[at-1]
	}
	if at < len(m.text) {
		next = m.text[at]
	}
	switch re.Op {
	case syntax.OpLiteral:
		text, literal := string(m.text[at:min(at+len(re.Rune), len(m.text))]), string(re.Rune)
		return len(re.Rune), text == literal || re.Flags&syntax.FoldCase != 0 && strings.EqualFold(text, literal)
	case syntax.OpCharClass: // its runes are the bounds of sorted ranges
		i, isBound := slices.BinarySearch(re.Rune, next)
		return 1, isBound || i%2 == 1
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1, next >= 0 && (next != '\n' || re.Op == syntax.OpAnyChar)
	case syntax.OpBeginText, syntax.OpBeginLine:
		return 0, before < 0 || before == '\n' && re.Op == syntax.OpBeginLine
	case syntax.OpEndText, syntax.OpEndLine:
		return 0, next < 0 || next == '\n' && re.Op == syntax.OpEndLine
	case syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return 0, (syntax.IsWordChar(before) != syntax.IsWordChar(next)) == (re.Op == syntax.OpWordBoundary)
	}
	return 0, re.Op == syntax.OpEmptyMatch
}

func keep(positions []int, wanted func(at int) bool) []int {
	return slices.DeleteFunc(slices.Clone(positions), func(at int) bool { return !wanted(at) })
}

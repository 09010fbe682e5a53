package shellscript

import (
	"fmt"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Word is a program's name, an argument or a value.
type Word struct {
	Text  string // with its quotes removed; expansions stand as they were written
	known int    // the length of the start of Text that no expansion changes
	parts []syntax.WordPart
}

// Expands reports whether the word may turn into something other than its Text.
func (w Word) Expands() bool { return w.known < len(w.Text) }

// Expand returns as much of the word as is known before the line runs: variables
// and a leading ~/ are filled in by getenv, and other expansions are left out.
func (w Word) Expand(getenv func(name string) string) string {
	if w.parts == nil {
		return w.Text
	}
	r := wordReader{keepBackslashes: filepath.Separator == '\\', expansion: func(part syntax.WordPart) string {
		switch part := part.(type) {
		case *syntax.ParamExp:
			if part.Param != nil {
				return getenv(part.Param.Value)
			}
		case *syntax.SglQuoted:
			return part.Value
		}
		return ""
	}}
	r.read(w.parts, false)
	if rest, ok := strings.CutPrefix(r.text.String(), "~/"); ok {
		return filepath.Join(getenv("HOME"), rest)
	}
	return r.text.String()
}

func readWord(w *syntax.Word, source string) Word {
	r := wordReader{known: -1, special: "*?", expansion: func(part syntax.WordPart) string {
		return fmt.Sprintf("%.200s", sourceOf(part, source)) // nested ones would be copied at every level
	}}
	whole := sourceOf(w, source)
	if strings.Contains(whole, "]") {
		r.special += "["
	}
	if strings.Contains(whole, ",") || strings.Contains(whole, "..") {
		r.special += "{"
	}
	if strings.HasPrefix(whole, "~") {
		r.special += "~"
	}
	r.read(w.Parts, false)
	r.endKnown()
	return Word{Text: r.text.String(), known: r.known, parts: w.Parts}
}

// A wordReader removes the quotes from a word.
type wordReader struct {
	expansion       func(syntax.WordPart) string // returns the text that stands for an expansion
	special         string                       // the characters that start an expansion when unquoted
	keepBackslashes bool                         // as in a Windows path
	text            strings.Builder
	known           int // see Word; negative until an expansion is met
}

func (r *wordReader) read(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		single, _ := part.(*syntax.SglQuoted)
		double, _ := part.(*syntax.DblQuoted)
		literal, _ := part.(*syntax.Lit)
		switch {
		case literal != nil:
			r.unescape(literal.Value, quoted)
		case single != nil && !single.Dollar:
			r.text.WriteString(single.Value)
		case double != nil && !double.Dollar:
			r.read(double.Parts, true)
		default:
			r.endKnown()
			r.text.WriteString(r.expansion(part))
		}
	}
}

func (r *wordReader) unescape(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		switch {
		case !r.keepBackslashes && startsWithEscape(text[i:], quoted):
			i++
		case !quoted && strings.IndexByte(r.special, text[i]) >= 0:
			r.endKnown()
		}
		r.text.WriteByte(text[i])
	}
}

// startsWithEscape reports whether text starts with a backslash that the shell removes.
func startsWithEscape(text string, quoted bool) bool {
	if len(text) < 2 || text[0] != '\\' {
		return false
	}
	return !quoted || strings.IndexByte("$`\"\\", text[1]) >= 0
}

// endKnown marks the place of the first expansion.
func (r *wordReader) endKnown() {
	if r.known < 0 {
		r.known = r.text.Len()
	}
}

func sourceOf(node syntax.Node, source string) string {
	end := min(int(node.End().Offset()), len(source))
	return source[min(int(node.Pos().Offset()), end):end]
}

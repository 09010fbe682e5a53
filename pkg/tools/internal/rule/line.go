package rule

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const maxLine = 128 << 10

// A line is what the rules need to know of a shell command line.
type line struct {
	commands []command // at any depth
	unsafe   string    // the first construct that no allow rule can vouch for
}

// A command is a program and its arguments.
type command []word

// A word has its quotes removed. Expansions stand as they were written.
type word struct {
	text  string
	known int // the length of the start of text that no expansion changes
}

func parseLine(source string) (line, error) {
	if len(source) > maxLine {
		return line{}, fmt.Errorf("it is over %d KiB long", maxLine>>10)
	}
	// The parser skips these, but a shell does not.
	if strings.ContainsAny(source, "\r\x00") {
		return line{}, errors.New("it holds a carriage return or NUL")
	}
	if runtime.GOOS == "windows" && strings.ContainsAny(source, `'\%^`) {
		return line{}, errors.New(`cmd.exe reads ' \ % and ^ in its own way`)
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err != nil {
		return line{}, err
	}
	var l line
	if strings.Contains(source, "\\\n") {
		l.unsafe = "a backslash at the end of a line"
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		l.unsafe = cmp.Or(l.unsafe, unsafeConstruct(node))
		var c command
		switch node := node.(type) {
		case *syntax.CallExpr:
			for _, argument := range node.Args {
				c = append(c, readWord(argument, source))
			}
		case *syntax.DeclClause:
			text := sourceOf(node, source)
			c = command{{node.Variant.Value, len(node.Variant.Value)}, {text: strings.TrimSpace(strings.TrimPrefix(text, node.Variant.Value))}}
		}
		if c != nil {
			l.commands = append(l.commands, c)
			l.unsafe = cmp.Or(l.unsafe, unless(!c.mayNameVariable(), "a built-in command that may be given a variable's name"))
		}
		return true
	})
	return l, nil
}

// unsafeConstruct describes node unless it is known to do nothing but run the
// commands inside it, and to be read alike by every shell.
func unsafeConstruct(node syntax.Node) string {
	switch node := node.(type) {
	case nil, *syntax.File, *syntax.Stmt, *syntax.CallExpr, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block,
		*syntax.IfClause, *syntax.WhileClause, *syntax.Word, *syntax.Lit, *syntax.ProcSubst:
		return ""
	case *syntax.Assign, *syntax.DeclClause, *syntax.ForClause:
		return "setting a variable"
	case *syntax.Comment:
		return "a comment"
	case *syntax.Redirect:
		return unless(harmless(node), "a here-document, or a redirect other than 2>&1 and >/dev/null,")
	case *syntax.SglQuoted:
		return unless(!node.Dollar, "$'...' quoting")
	case *syntax.DblQuoted:
		return unless(!node.Dollar, `$"..." quoting`)
	case *syntax.CmdSubst:
		return unless(!node.Backquotes && !node.TempFile && !node.ReplyVar, "a substitution other than $(...)")
	case *syntax.ParamExp:
		plain := node.Param != nil && !node.Excl && node.Index == nil && node.Slice == nil && node.Repl == nil && node.Exp == nil
		return unless(plain, "an expansion other than $NAME")
	}
	return "shell syntax beyond commands, pipes and lists"
}

// mayNameVariable reports whether c may hand bash the name of a variable. That can
// set PATH, and a name such as 'a[$(rm x)]' runs a command in spite of its quotes.
func (c command) mayNameVariable() bool {
	arguments := c[1:]
	switch c[0].text {
	case "getopts", "mapfile", "read", "readarray", "unset", "wait":
		return len(arguments) > 0
	case "test", "[":
		return slices.ContainsFunc(arguments, func(w word) bool { return w.expands() || w.text == "-v" })
	case "printf": // by -v or %n
		return len(arguments) > 0 && (arguments[0].expands() || strings.HasPrefix(arguments[0].text, "-") ||
			slices.ContainsFunc(strings.Split(arguments[0].text, "%")[1:], func(verb string) bool {
				return strings.HasPrefix(strings.TrimLeft(verb, "#'-+ *.0123456789hjlLtz"), "n")
			}))
	}
	return false
}

func unless(safe bool, description string) string {
	if safe {
		return ""
	}
	return description
}

// harmless excludes here-documents, since shells differ on where one ends.
func harmless(r *syntax.Redirect) bool {
	if r.N != nil && len(r.N.Value) > 1 { // {name}> sets a variable
		return false
	}
	switch target := r.Word.Lit(); r.Op {
	case syntax.DplIn, syntax.DplOut:
		return slices.Contains([]string{"0", "1", "2", "-"}, target)
	case syntax.RdrIn, syntax.RdrOut, syntax.AppOut:
		return target == "/dev/null"
	}
	return false
}

func readWord(w *syntax.Word, source string) word {
	r := wordReader{source: source, known: -1}
	whole := sourceOf(w, source)
	r.special = "*?"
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
	return word{text: r.text.String(), known: r.known}
}

type wordReader struct {
	source  string
	special string // the characters that start an expansion when unquoted
	text    strings.Builder
	known   int
}

func (r *wordReader) read(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		single, _ := part.(*syntax.SglQuoted)
		double, _ := part.(*syntax.DblQuoted)
		switch literal, _ := part.(*syntax.Lit); {
		case literal != nil:
			r.unescape(literal.Value, quoted)
		case single != nil && !single.Dollar:
			r.text.WriteString(single.Value)
		case double != nil && !double.Dollar:
			r.read(double.Parts, true)
		default:
			r.endKnown()
			fmt.Fprintf(&r.text, "%.200s", sourceOf(part, r.source)) // nested ones would be copied at every level
		}
	}
}

func (r *wordReader) unescape(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0):
			i++
		case !quoted && strings.IndexByte(r.special, text[i]) >= 0:
			r.endKnown()
		}
		r.text.WriteByte(text[i])
	}
}

func (r *wordReader) endKnown() {
	if r.known < 0 {
		r.known = r.text.Len()
	}
}

func sourceOf(node syntax.Node, source string) string {
	end := min(int(node.End().Offset()), len(source))
	return source[min(int(node.Pos().Offset()), end):end]
}

func (c command) String() string { return c.join(" ") }

func (c command) join(separator string) string {
	texts := make([]string, len(c))
	for i, w := range c {
		texts[i] = w.text
	}
	return strings.Join(texts, separator)
}

func (c command) literal() bool { return !slices.ContainsFunc(c, word.expands) }

// knownStart returns the command up to its first expansion.
func (c command) knownStart() (text string, whole bool) {
	i := slices.IndexFunc(c, word.expands)
	if i < 0 {
		return c.String(), true
	}
	return c[:i].String() + " " + c[i].text[:c[i].known], false
}

func (w word) expands() bool { return w.known < len(w.text) }

package shellscript

import (
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unsafeConstruct describes node unless it is known to do nothing but run the
// commands inside it, and to be read alike by every shell.
func unsafeConstruct(node syntax.Node, source string) string {
	switch node := node.(type) {
	case nil, *syntax.File, *syntax.Stmt, *syntax.CallExpr, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block,
		*syntax.IfClause, *syntax.WhileClause, *syntax.Word, *syntax.Lit, *syntax.ProcSubst:
		return ""
	case *syntax.Assign, *syntax.DeclClause, *syntax.ForClause:
		return "setting a variable"
	case *syntax.Comment:
		return "a comment"
	case *syntax.Redirect:
		return unless(harmless(node, source), "a redirect other than 2>&1, >/dev/null and a quoted here-document such as <<'END'")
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
func (c Command) mayNameVariable() bool {
	arguments := c[1:]
	switch c[0].Text {
	case "getopts", "mapfile", "read", "readarray", "unset", "wait":
		return len(arguments) > 0
	case "test", "[":
		return slices.ContainsFunc(arguments, func(w Word) bool { return w.Expands() || w.Text == "-v" })
	case "printf": // by -v or %n
		return len(arguments) > 0 && (arguments[0].Expands() || strings.HasPrefix(arguments[0].Text, "-") ||
			slices.ContainsFunc(strings.Split(arguments[0].Text, "%")[1:], func(verb string) bool {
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

func harmless(r *syntax.Redirect, source string) bool {
	if r.N != nil && len(r.N.Value) > 1 { // {name}> sets a variable
		return false
	}
	switch target := r.Word.Lit(); r.Op {
	case syntax.DplIn, syntax.DplOut:
		return slices.Contains([]string{"0", "1", "2", "-"}, target)
	case syntax.RdrIn, syntax.RdrOut, syntax.AppOut:
		return target == "/dev/null"
	case syntax.Hdoc:
		return isPlainDocument(r, source)
	}
	return false
}

// isPlainDocument reports whether nothing in a here-document expands, and every
// shell ends it where the parser did.
func isPlainDocument(r *syntax.Redirect, source string) bool {
	word := sourceOf(r.Word, source)
	end := strings.Trim(word, `'"`)
	isName := end != "" && strings.Trim(strings.ToLower(end), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
	if !isName || word != `'`+end+`'` && word != `"`+end+`"` {
		return false
	}
	var body string
	if r.Hdoc != nil {
		body = r.Hdoc.Lit()
	}
	restOfLine, below, _ := strings.Cut(source[min(int(r.Word.End().Offset()), len(source)):], "\n")
	// Inside $(...), bash also ends one at a line that merely starts with the word,
	// and the bash 3 of macOS looks in it for the closing parenthesis.
	return !strings.ContainsAny(restOfLine, "()'\"`\\<$") && strings.HasPrefix(below+"\n", body+end+"\n") &&
		!strings.Contains("\n"+body, "\n"+end) && !strings.ContainsAny(body, "\x01\x7f") &&
		(runtime.GOOS == "linux" || !strings.Contains(source[:r.OpPos.Offset()], "(") || !strings.ContainsAny(body, "()'\"`"))
}

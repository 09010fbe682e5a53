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
		const description = "a redirect other than 2>&1, >/dev/null and a quoted here-document such as <<'END'"
		return unless(isHarmlessRedirect(node, source), description)
	case *syntax.SglQuoted:
		return unless(!node.Dollar, "$'...' quoting")
	case *syntax.DblQuoted:
		return unless(!node.Dollar, `$"..." quoting`)
	case *syntax.CmdSubst:
		return unless(!node.Backquotes && !node.TempFile && !node.ReplyVar, "a substitution other than $(...)")
	case *syntax.ParamExp:
		return unless(isPlainVariable(node), "an expansion other than $NAME")
	}
	return "shell syntax beyond commands, pipes and lists"
}

func isPlainVariable(p *syntax.ParamExp) bool {
	takesPart := p.Index != nil || p.Slice != nil
	changesValue := p.Excl || p.Repl != nil || p.Exp != nil
	return p.Param != nil && !takesPart && !changesValue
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
	case "printf":
		return len(arguments) > 0 && printfMayAssign(arguments[0])
	}
	return false
}

// printfMayAssign reports whether printf may set a variable, by -v or %n, given its first argument.
func printfMayAssign(first Word) bool {
	if first.Expands() || first.isOption() {
		return true
	}
	verbs := strings.Split(first.Text, "%")[1:]
	return slices.ContainsFunc(verbs, func(verb string) bool {
		return strings.HasPrefix(strings.TrimLeft(verb, "#'-+ *.0123456789hjlLtz"), "n")
	})
}

// unless returns the description of a construct, or "" if it is safe.
func unless(safe bool, description string) string {
	if safe {
		return ""
	}
	return description
}

func isHarmlessRedirect(r *syntax.Redirect, source string) bool {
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
	isQuoted := word == `'`+end+`'` || word == `"`+end+`"`
	if !isName || !isQuoted {
		return false
	}
	var body string
	if r.Hdoc != nil {
		body = r.Hdoc.Lit()
	}
	restOfLine, below, _ := strings.Cut(source[min(int(r.Word.End().Offset()), len(source)):], "\n")
	if strings.ContainsAny(restOfLine, "()'\"`\\<$") {
		return false
	}
	if !strings.HasPrefix(below+"\n", body+end+"\n") {
		return false
	}
	// Inside $(...), bash also ends the document at a line that merely starts with the word.
	if strings.Contains("\n"+body, "\n"+end) {
		return false
	}
	if strings.ContainsAny(body, "\x01\x7f") { // bash uses these as its own escapes
		return false
	}
	// The bash 3 of macOS looks in the document for the parenthesis that closes a $(.
	mayBeInParentheses := strings.Contains(source[:r.OpPos.Offset()], "(")
	return runtime.GOOS == "linux" || !mayBeInParentheses || !strings.ContainsAny(body, "()'\"`")
}

package shellscript

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ReportEarlyStages returns source with each `a | b` that decides its exit status
// turned into `{ a || report $?; } | b`. Unlike pipefail, this changes no status and so
// no branch, provided that the command report returns its argument.
func ReportEarlyStages(source, report string) (rewritten string, found bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return source, false // the shell will say why
	}
	var d deciders
	d.list(file.Stmts)
	slices.SortFunc(d.stages, func(a, b *syntax.Stmt) int { return cmp.Compare(a.Pos().Offset(), b.Pos().Offset()) })

	var text strings.Builder
	done := uint(0)
	for _, stage := range d.stages {
		start, end := stage.Pos().Offset(), endOnItsLine(stage)
		text.WriteString(source[done:start] + "{ " + source[start:end] + " || " + report + " $?; }")
		done = end
	}
	return text.String() + source[done:], len(d.stages) > 0
}

// endOnItsLine is the end of a statement, short of the bodies of its here-documents.
func endOnItsLine(s *syntax.Stmt) (end uint) {
	if s.Cmd != nil {
		end = s.Cmd.End().Offset()
	}
	for _, redirect := range s.Redirs {
		end = max(end, redirect.Word.End().Offset())
	}
	return end
}

// deciders collects the early stages of the pipelines whose failure would fail a line.
type deciders struct {
	stages  []*syntax.Stmt
	errexit bool // set -e has been seen
}

func (d *deciders) list(statements []*syntax.Stmt) {
	for i, s := range statements {
		last := i == len(statements)-1
		if words := literalCall(s); len(words) > 1 && words[0] == "set" && strings.Contains(words[1], "e") {
			d.errexit = words[1][0] == '-'
		}
		binary, _ := s.Cmd.(*syntax.BinaryCmd)
		switch {
		case last || readsStatus(statements[i+1]) && exitsWithFailure(statements[len(statements)-1]):
			d.statement(s)
		case binary != nil && binary.Op == syntax.AndStmt: // its left side is a condition
			if d.errexit {
				d.statement(binary.Y)
			}
		case d.errexit || exitsWithFailure(s):
			d.statement(s)
		}
	}
}

func (d *deciders) statement(s *syntax.Stmt) {
	if s == nil || s.Negated || s.Background {
		return
	}
	switch c := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		switch {
		case isPipe(c):
			d.early(c.X)
		case c.Op == syntax.AndStmt || exitsWithFailure(c.Y):
			d.statement(c.X)
			fallthrough
		default:
			d.statement(c.Y)
		}
	case *syntax.Block:
		d.list(c.Stmts)
	case *syntax.Subshell:
		d.list(c.Stmts)
	case *syntax.TimeClause:
		d.statement(c.Stmt)
	case *syntax.ForClause:
		d.list(c.Do)
	case *syntax.WhileClause:
		d.list(c.Do)
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			d.list(c.Then)
		}
	}
}

func (d *deciders) early(s *syntax.Stmt) {
	if c, ok := s.Cmd.(*syntax.BinaryCmd); ok && isPipe(c) {
		d.early(c.X)
		d.early(c.Y)
	} else {
		d.stages = append(d.stages, s)
	}
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// exitsWithFailure reports whether s ends in `false`, or in an `exit` that is not `exit 0`.
func exitsWithFailure(s *syntax.Stmt) bool {
	var inner []*syntax.Stmt
	switch c := s.Cmd.(type) {
	case *syntax.Block:
		inner = c.Stmts
	case *syntax.Subshell:
		inner = c.Stmts
	case *syntax.ForClause:
		inner = c.Do
	case *syntax.BinaryCmd:
		return c.Op == syntax.OrStmt && exitsWithFailure(c.Y)
	}
	if len(inner) > 0 {
		return exitsWithFailure(inner[len(inner)-1])
	}
	words := literalCall(s)
	return len(words) > 0 && (words[0] == "false" || words[0] == "exit" && words[len(words)-1] != "0")
}

func readsStatus(s *syntax.Stmt) bool {
	for node := range syntax.Preorder(s) {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && p.Param.Value == "?" {
			return true
		}
	}
	return false
}

// literalCall returns the words of a simple command, with "" for any that is not plain.
func literalCall(s *syntax.Stmt) (words []string) {
	if call, ok := s.Cmd.(*syntax.CallExpr); ok {
		for _, word := range call.Args {
			words = append(words, word.Lit())
		}
	}
	return words
}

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
	var f stageFinder
	f.list(file.Stmts)
	slices.SortFunc(f.stages, func(a, b *syntax.Stmt) int { return cmp.Compare(a.Pos().Offset(), b.Pos().Offset()) })

	var text strings.Builder
	done := uint(0)
	for _, stage := range f.stages {
		start := stage.Pos().Offset()
		end := endOnItsLine(stage)
		text.WriteString(source[done:start] + "{ " + source[start:end] + " || " + report + " $?; }")
		done = end
	}
	return text.String() + source[done:], len(f.stages) > 0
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

// A stageFinder collects the early stages of the pipelines whose failure would fail a line. It
// leaves out those under !, in a condition, in $(...) and before || true.
type stageFinder struct {
	stages  []*syntax.Stmt
	errexit bool // set -e has been seen
}

// list looks in those of statements whose failure would fail the list.
func (f *stageFinder) list(statements []*syntax.Stmt) {
	for i, s := range statements {
		last := i == len(statements)-1
		f.noteErrexit(s)
		binary, _ := s.Cmd.(*syntax.BinaryCmd)
		switch {
		case last:
			f.statement(s)
		case readsStatus(statements[i+1]) && exitsWithFailure(statements[len(statements)-1]): // a | b; s=$?; exit $s
			f.statement(s)
		case binary != nil && binary.Op == syntax.AndStmt: // its left side is a condition
			if f.errexit {
				f.statement(binary.Y)
			}
		case f.errexit || exitsWithFailure(s):
			f.statement(s)
		}
	}
}

// noteErrexit follows set -e and set +e.
func (f *stageFinder) noteErrexit(s *syntax.Stmt) {
	words := literalCall(s)
	if len(words) > 1 && words[0] == "set" && strings.Contains(words[1], "e") {
		f.errexit = words[1][0] == '-'
	}
}

// statement looks in s, whose failure would fail the line.
func (f *stageFinder) statement(s *syntax.Stmt) {
	if s == nil || s.Negated || s.Background {
		return
	}
	switch c := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		switch {
		case isPipe(c):
			f.early(c.X)
		case c.Op == syntax.AndStmt || exitsWithFailure(c.Y):
			f.statement(c.X)
			f.statement(c.Y)
		default:
			f.statement(c.Y)
		}
	case *syntax.Block:
		f.list(c.Stmts)
	case *syntax.Subshell:
		f.list(c.Stmts)
	case *syntax.TimeClause:
		f.statement(c.Stmt)
	case *syntax.ForClause:
		f.list(c.Do)
	case *syntax.WhileClause:
		f.list(c.Do)
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			f.list(c.Then)
		}
	}
}

// early adds each stage of s, which is the left side of a pipe.
func (f *stageFinder) early(s *syntax.Stmt) {
	if c, ok := s.Cmd.(*syntax.BinaryCmd); ok && isPipe(c) {
		f.early(c.X)
		f.early(c.Y)
	} else {
		f.stages = append(f.stages, s)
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
	if len(words) > 0 && words[0] == "exit" {
		return words[len(words)-1] != "0"
	}
	return programOf(s) == "false"
}

func readsStatus(s *syntax.Stmt) bool {
	for node := range syntax.Preorder(s) {
		if p, ok := node.(*syntax.ParamExp); ok && p.Param != nil && p.Param.Value == "?" {
			return true
		}
	}
	return false
}

// programOf returns the first word of a simple command, or "" if it has none that is plain.
func programOf(s *syntax.Stmt) string {
	words := literalCall(s)
	if len(words) == 0 {
		return ""
	}
	return words[0]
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

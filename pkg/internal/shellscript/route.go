package shellscript

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// maxFilters keeps the work in proportion to a long pipeline.
const maxFilters = 16

// A route is where the output of one statement, and of those inside it, goes.
type route struct {
	statement  *syntax.Stmt
	filters    []string
	redirected bool
}

// routes are the routes of the statements around the current one, outermost first.
type routes []route

// enter returns where a statement's output goes. It must be given statements in preorder.
func (r *routes) enter(statement *syntax.Stmt) (filters []string, redirected bool) {
	var current route
	for len(*r) > 0 {
		outer := (*r)[len(*r)-1]
		if outer.statement.End().After(statement.Pos()) {
			current = outer.into(statement)
			break
		}
		*r = (*r)[:len(*r)-1]
	}
	current.statement = statement
	current.redirected = current.redirected || slices.ContainsFunc(statement.Redirs, savesOutput)
	*r = append(*r, current)
	return current.filters, current.redirected
}

// into returns the route of a statement directly inside r's.
func (r route) into(inner *syntax.Stmt) route {
	pipe, ok := r.statement.Cmd.(*syntax.BinaryCmd)
	if !ok || !isPipe(pipe) || pipe.X != inner {
		return r
	}
	r.filters = append([]string{programOf(pipe.Y)}, r.filters[:min(len(r.filters), maxFilters)]...)
	r.redirected = r.redirected || slices.ContainsFunc(pipe.Y.Redirs, savesOutput)
	return r
}

func savesOutput(redirect *syntax.Redirect) bool {
	switch redirect.Op {
	case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll:
		return redirect.Word.Lit() != "/dev/null"
	}
	return false
}

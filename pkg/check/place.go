package check

import (
	"slices"

	"agentctl/pkg/internal/shellscript"
)

// A place describes where a command stands in a check, and what becomes of its output.
type place struct {
	dir    string
	direct bool // it is in the check's own line, not in a script or a recipe
	// judged means that the check compares or captures its output, so it is probably the code under test.
	judged bool
	output visibility
	copied bool // tee saves its output
}

// comparedFiles returns the arguments and inputs of the line's diff, grep and similar commands.
func comparedFiles(line shellscript.Line) map[string]bool {
	compared := map[string]bool{}
	for _, statement := range line.Statements {
		if len(statement.Command) > 0 && comparers.Match(statement.Command[0].Text) {
			for _, word := range slices.Concat(statement.Command, statement.Inputs) {
				compared[word.Text] = true
			}
		}
	}
	return compared
}

// within returns the place of a statement in the code at p.
func (p place) within(statement shellscript.Statement, compared map[string]bool) place {
	isCompared := slices.ContainsFunc(statement.Outputs, func(w shellscript.Word) bool { return compared[w.Text] })
	if statement.Captured || isCompared || comparers.Match(statement.PipedTo) {
		p.judged = true
	}
	if statement.Captured || statement.Redirected {
		p.output = hidden
	}
	for _, filter := range statement.Filters {
		switch filter {
		case "cat":
		case "tee":
			p.copied = true
		case "tail":
			p.output = max(p.output, tailed)
		default:
			p.output = hidden
		}
	}
	return p
}

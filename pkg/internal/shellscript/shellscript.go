// Package shellscript tells what a line of shell would run, without running it.
//
// [Parse] returns the line's statements, and says whether it uses syntax that makes them
// unsafe to trust. [Command.Launches] and [Command.Script] find the commands that a command
// starts, as with timeout or sh -c. [ReportEarlyStages] rewrites a line so that a failure
// early in a pipeline can be seen.
package shellscript

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Line is a parsed piece of shell code.
type Line struct {
	// Statements are those at any depth, each before the ones inside it.
	Statements []Statement
	// Unsafe describes the first construct that may do more than run the line's
	// commands, or that shells read differently. It is empty if there is none.
	Unsafe string
}

// A Statement is a command with its assignments and redirects.
type Statement struct {
	Command         Command // empty for a bare assignment, and for a pipeline or block as a whole
	Assigned        []Word  // the values that it gives to variables
	Inputs, Outputs []Word  // the files of its redirects

	Captured bool   // it is inside $(...) or <(...), or runs in the background
	PipedTo  string // the last program of the pipeline that it is an early stage of
	Keyword  bool   // it is [[ ]], (( )) or a function's definition, and has no Command

	// These also hold for the statements inside a block that is piped or redirected.
	Filters    []string // the programs that its output is piped through
	Redirected bool     // some of its output is saved in a file
}

// A Command is a program and its arguments.
type Command []Word

// Parse reads source as bash would.
func Parse(source string) (Line, error) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err != nil {
		return Line{}, err
	}
	var line Line
	if strings.Contains(source, "\\\n") {
		line.Unsafe = "a backslash at the end of a line"
	}
	reader := statementReader{source: source, pipedTo: map[*syntax.Stmt]string{}}
	for node := range syntax.Preorder(file) {
		line.noteUnsafe(unsafeConstruct(node, source))
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			reader.captureEnd = max(reader.captureEnd, node.End().Offset())
		case *syntax.Stmt:
			statement := reader.read(node)
			line.Statements = append(line.Statements, statement)
			if len(statement.Command) > 0 && statement.Command.mayNameVariable() {
				line.noteUnsafe("a built-in command that may be given a variable's name")
			}
		}
	}
	return line, nil
}

// noteUnsafe keeps the first description that is not empty.
func (l *Line) noteUnsafe(description string) { l.Unsafe = cmp.Or(l.Unsafe, description) }

// A statementReader remembers what encloses each statement. It must be given them in preorder.
type statementReader struct {
	source     string
	captureEnd uint // the offset at which the current $(...) or <(...) ends
	pipedTo    map[*syntax.Stmt]string
	routes     routes
}

func (r *statementReader) read(node *syntax.Stmt) Statement {
	statement := readStatement(node, r.source)
	statement.Captured = node.Background || node.Pos().Offset() < r.captureEnd
	statement.PipedTo = r.pipedTo[node]
	statement.Filters, statement.Redirected = r.routes.enter(node)
	if pipe, ok := node.Cmd.(*syntax.BinaryCmd); ok && isPipe(pipe) {
		r.pipedTo[pipe.X] = cmp.Or(statement.PipedTo, programOf(pipe.Y))
		r.pipedTo[pipe.Y] = statement.PipedTo
	}
	return statement
}

// readStatement fills in the parts of a statement that do not depend on what encloses it.
func readStatement(node *syntax.Stmt, source string) (s Statement) {
	var assigns []*syntax.Assign
	switch node := node.Cmd.(type) {
	case *syntax.CallExpr:
		assigns = node.Assigns
		for _, argument := range node.Args {
			s.Command = append(s.Command, readWord(argument, source))
		}
	case *syntax.FuncDecl, *syntax.TestClause, *syntax.ArithmCmd:
		s.Keyword = true
	case *syntax.DeclClause:
		assigns = node.Args
		rest := strings.TrimSpace(strings.TrimPrefix(sourceOf(node, source), node.Variant.Value))
		s.Command = append(Literal(node.Variant.Value), Word{Text: rest})
	}
	for _, assign := range assigns {
		if assign.Value != nil {
			s.Assigned = append(s.Assigned, readWord(assign.Value, source))
		}
	}
	for _, redirect := range node.Redirs {
		switch redirect.Op {
		case syntax.RdrIn, syntax.RdrInOut:
			s.Inputs = append(s.Inputs, readWord(redirect.Word, source))
		case syntax.RdrOut, syntax.AppOut:
			s.Outputs = append(s.Outputs, readWord(redirect.Word, source))
		}
	}
	return s
}

// Commands returns the line's commands, at any depth. None is empty.
func (l Line) Commands() (commands []Command) {
	for _, statement := range l.Statements {
		if len(statement.Command) > 0 {
			commands = append(commands, statement.Command)
		}
	}
	return commands
}

// Literal returns the command that has exactly these words.
func Literal(words ...string) Command {
	c := make(Command, len(words))
	for i, text := range words {
		c[i] = Word{Text: text, known: len(text)}
	}
	return c
}

func (c Command) String() string { return c.join(" ") }

func (c Command) join(separator string) string {
	texts := make([]string, len(c))
	for i, w := range c {
		texts[i] = w.Text
	}
	return strings.Join(texts, separator)
}

// IsLiteral reports whether no word of c expands.
func (c Command) IsLiteral() bool { return !slices.ContainsFunc(c, Word.Expands) }

// KnownStart returns the command up to its first expansion.
func (c Command) KnownStart() (text string, whole bool) {
	i := slices.IndexFunc(c, Word.Expands)
	if i < 0 {
		return c.String(), true
	}
	return c[:i].String() + " " + c[i].Text[:c[i].known], false
}

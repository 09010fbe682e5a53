package tools

import (
	"encoding/json"
	"io"

	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
)

// A Call is one use of a tool. A [Set] fills in what its caller left out, so the
// tool finds no field nil.
type Call struct {
	ID   string
	Name string // of the tool
	// Input holds the arguments. When the tool gets them, they fit its schema.
	Input     json.RawMessage
	Workspace *workspace.Workspace

	// Progress shows what is written to it while the call runs, with secrets masked.
	Progress io.Writer
	// Warn tells the user, and not the model, about something that did not stop the call.
	Warn func(code, message string)
	// Child passes on an event of a run that the tool has started, under a name.
	Child func(name string, event Event)
	// Starting is called by the Set once the call has passed every guard and has
	// its turn. After an error the tool is not run.
	Starting func() error
	// RunEnded is closed when the run that made the call is over; nil outside a run.
	RunEnded <-chan struct{}
	// Recall returns the notes that earlier calls of this conversation left
	// under key, oldest first.
	Recall func(key string) []Note
	// Quotes reports whether the conversation holds the whole of text, in a task or in a result.
	Quotes func(text string) bool

	set   *Set
	shown io.Writer // behind Progress and its masking
}

// fillCallbacks replaces the callbacks that are nil by ones that do nothing.
func (c *Call) fillCallbacks() {
	if c.Warn == nil {
		c.Warn = func(string, string) {}
	}
	if c.Child == nil {
		c.Child = func(string, Event) {}
	}
	if c.Recall == nil {
		c.Recall = func(string) []Note { return nil }
	}
	if c.Quotes == nil {
		c.Quotes = func(string) bool { return false }
	}
	if c.Starting == nil {
		c.Starting = func() error { return nil }
	}
}

// Tee is Progress for a program's output that the tool also keeps: w gets the same
// plain and masked text, and so cannot cut a secret in two.
// Close the result before reading w.
func (c *Call) Tee(w io.Writer) io.WriteCloser {
	return c.Workspace.Secrets().Printed(io.MultiWriter(w, c.shown))
}

// An Event is one of package agent's.
type Event interface{ Type() string }

// Rules returns the rules of the tool that is called. The Set has already applied them to the
// main argument. A tool needs them only for what it alone sees, such as a redirect.
func (c *Call) Rules() rule.List { return c.set.tools[c.Name].rules }

// RulesOf returns the rules of another tool whose work this one also does, by its
// role. They hold whether or not the run has that tool.
func (c *Call) RulesOf(role string, kind rule.Kind) rule.List {
	names := []string{role}
	for name, tool := range c.set.tools {
		if tool.Role == role {
			names = append(names, name)
		}
	}
	return rule.Select(c.set.rules, kind, names...)
}

// Package output turns a run's events into bytes, for programs and for people.
//
// [New] returns the [Printer] of a --format; a new format is a case there and a name in [Formats].
// [AppendEvent] and [AppendResult] write JSON, and [Render] reads events back. Printers ignore
// write errors, so give them a [Writer], which keeps the first error and cannot block a signal.
//
// The views for people are pretty.go, github.go and progress.go. They word events through
// describe.go and lay them out through page.go.
//
// Text from a model or a tool is untrusted. "Inert" text is text that neither a terminal nor a
// CI runner takes for a command: see [Inert].
package output

import (
	"fmt"
	"io"
	"slices"

	"agentctl/pkg/agent"
	"agentctl/pkg/x/suggest"
)

// A Printer shows the events of one run after another. It is not safe for
// concurrent use, and leaves write errors to its writer: see Writer.
type Printer interface {
	Print(agent.Event)
}

type printFunc func(agent.Event)

func (f printFunc) Print(event agent.Event) { f(event) }

// A View describes the place that a Printer writes to.
type View struct {
	Terminal, Color bool
	Width           int       // in columns; 0 if lines may have any length
	Summary         io.Writer // the job summary of GitHub Actions, or nil
}

// Formats returns the names that New takes.
func Formats() []string { return []string{"text", "json", "ndjson", "pretty", "github"} }

// New returns the Printer for the flags --format and --stream. The empty format
// is text, or ndjson for a stream.
func New(format string, stream bool, w io.Writer, view View) (Printer, error) {
	switch {
	case format != "" && !slices.Contains(Formats(), format):
		return nil, fmt.Errorf("unknown format %q; %s", format,
			suggest.Hint(format, Formats(), "use text or json, or with --stream ndjson, text, pretty or github"))
	case !stream && (format == "" || format == "text"):
		return newAnswer(w, view), nil
	case !stream && format == "json":
		return newResult(w), nil
	case !stream:
		return nil, fmt.Errorf("the format %s shows events as they happen; add --stream", format)
	case format == "text":
		return &tokens{w: w, terminal: view.Terminal}, nil
	case format == "pretty":
		return newPretty(w, view), nil
	case format == "github":
		return newGitHub(w, view), nil
	}
	return NewNDJSON(w), nil
}

// NewNDJSON returns a Printer of one line of JSON for each event.
func NewNDJSON(w io.Writer) Printer {
	var line []byte
	var headers headerCache
	return printFunc(func(event agent.Event) {
		line = append(appendEvent(line[:0], event, headers.appendHeader), '\n')
		_, _ = w.Write(line)
	})
}

func newResult(w io.Writer) Printer {
	return printFunc(func(event agent.Event) {
		if done, ok := event.(*agent.Done); ok {
			_, _ = w.Write(append(AppendResult(nil, done.Result), '\n'))
		}
	})
}

// NewDiagnostics returns the Printer for stderr: a line for each error and warning.
func NewDiagnostics(w io.Writer) Printer {
	return printFunc(func(event agent.Event) {
		if warning, ok := WarningIn(event); ok {
			Diagnose(w, warning)
		} else if failure, ok := event.(*agent.Failure); ok {
			Diagnose(w, failure.Error)
		}
	})
}

// WarningIn returns the text of a run's warning, or of a child's after its name. A
// sub-agent that cannot work counts too: its parent may well go on without it.
func WarningIn(event agent.Event) (text string, ok bool) {
	switch e := event.(type) {
	case *agent.Warning:
		return e.Warning, true
	case *agent.Child:
		if failure, ok := e.Event.(*agent.Failure); ok && e.CallID != "" && failure.Code.Status() == agent.StatusFailed {
			return e.Name + ": " + failure.Error, true
		}
		if text, ok := WarningIn(e.Event); ok {
			return e.Name + ": " + text, true
		}
	}
	return "", false
}

// Diagnose writes message as one inert line that names the program.
func Diagnose(w io.Writer, message string) {
	_, _ = io.WriteString(w, "agentctl: "+Inert(message)+"\n")
}

// NewLog is NewNDJSON for --log. Secrets of the input that an answer repeats stay masked in it.
func NewLog(w io.Writer) Printer {
	lines := NewNDJSON(w)
	return printFunc(func(event agent.Event) { lines.Print(agent.Masked(event)) })
}

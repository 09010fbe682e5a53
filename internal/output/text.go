package output

import (
	"bufio"
	"io"
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/x/jsontext"
)

func newAnswer(w io.Writer, view View) Printer {
	return printFunc(func(event agent.Event) {
		if done, ok := event.(*agent.Done); ok {
			printAnswer(w, done.Result, view.Terminal)
		}
	})
}

func printAnswer(w io.Writer, result *agent.Result, terminal bool) {
	if result.Status != agent.StatusCompleted || result.Output == (agent.Output{}) { // --if-failing may give none
		return
	}
	text := result.Output.Text
	switch {
	case result.Output.IsJSON:
		text = string(jsontext.AppendInert(nil, text))
	case terminal:
		text = withoutControls(text)
	}
	pieces := bufio.NewWriterSize(w, min(len(text)+1, bufferSize)) // so that a long answer is not copied whole
	_, _ = pieces.WriteString(strings.TrimRight(text, "\r\n"))
	_ = pieces.WriteByte('\n')
	_ = pieces.Flush()
}

// tokens prints the model's text as it arrives.
type tokens struct {
	w        io.Writer
	terminal bool

	filter            controlFilter
	buffer            []byte
	streamed, midLine bool
}

func (t *tokens) Print(event agent.Event) {
	switch e := event.(type) {
	case *agent.Token:
		t.streamed = true
		if t.terminal {
			t.write(t.filter.append(t.buffer[:0], e.Token))
		} else {
			t.write(append(t.buffer[:0], e.Token...))
		}
	case *agent.StepEnd:
		t.endLine()
	case *agent.Done:
		t.endLine()
		if !t.streamed { // the answer came from a saved session
			printAnswer(t.w, e.Result, t.terminal)
		}
		t.streamed = false
	}
}

func (t *tokens) endLine() {
	t.filter = controlFilter{}
	if t.midLine {
		t.write(append(t.buffer[:0], '\n'))
	}
}

func (t *tokens) write(text []byte) {
	t.buffer = text
	if len(text) > 0 {
		t.midLine = text[len(text)-1] != '\n'
		_, _ = t.w.Write(text)
	}
}

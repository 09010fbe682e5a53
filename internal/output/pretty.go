package output

import (
	"io"

	"agentctl/pkg/agent"
)

// pretty is the view for a terminal.
type pretty struct {
	transcript
	w io.Writer
	// Once something is written, a blank line is owed before the next step or run.
	written, gapOwed bool
}

func newPretty(w io.Writer, view View) Printer {
	return &pretty{w: w, transcript: transcript{page: newPage(view), excerptEnds: 2}}
}

func (p *pretty) Print(event agent.Event) {
	switch e := event.(type) {
	case *agent.RunStart:
		p.start(e, "")
	case *taskStart:
		p.start(e.RunStart, e.ID)
	case *agent.StepStart:
		p.gapOwed = p.written
		p.add(e)
	case *agent.Warning:
		p.note("!", yellow, e.Warning)
	case *agent.Done:
		p.finish(e.Result)
	default:
		p.add(event)
	}
	p.flush()
}

func (p *pretty) start(start *agent.RunStart, id string) {
	p.gapOwed = p.written
	p.stepText = false
	p.note("●", dim, describeRun(start, id))
}

func (p *pretty) finish(result *agent.Result) {
	p.end()
	p.flush()
	if !p.stepText { // the answer came from a saved session
		p.gapOwed = p.written
		p.paragraph(p.text, result.Output.Text)
		p.flush()
	}
	p.gapOwed = p.written
	p.note("!", red, string(result.Error))
	p.outcome(result)
}

func (p *pretty) flush() {
	if len(p.out) == 0 {
		return
	}
	if p.gapOwed {
		p.out = append([]byte{'\n'}, p.out...)
	}
	_, _ = p.w.Write(p.out)
	p.out = p.out[:0]
	p.written = true
	p.gapOwed = false
}

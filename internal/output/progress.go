package output

import (
	"io"
	"slices"

	"agentctl/pkg/agent"
)

const eraseLine = "\r\x1b[K"

// progress says what a run is doing, each time that changes.
type progress struct {
	page
	w         io.Writer
	transient bool

	step, shown string
	calls       []*agent.ToolStart // the running ones
	children    childStatuses
}

// NewProgress returns a Printer of what the run is doing: on a terminal one line
// that it redraws, and elsewhere a line for each change. It must get each event
// before the other Printers do, and w must not buffer, so that its line is erased
// ahead of theirs.
func NewProgress(w io.Writer, view View) Printer {
	p := &progress{w: w, transient: view.Terminal, page: newPage(view)}
	if p.transient {
		if p.width == 0 {
			p.width = 80
		}
		p.width-- // a full line wraps on some terminals, and then cannot be erased
	}
	return p
}

func (p *progress) Print(event agent.Event) {
	switch e := event.(type) {
	case *agent.StepStart:
		p.step = describeStep(e)
		p.calls = nil
		p.show("waiting for the model")
	case *agent.Reasoning:
		p.show("thinking")
	case *agent.Token:
		p.show("writing")
	case *agent.ToolStart:
		p.calls = append(p.calls, e)
		p.show(describeCall(e))
	case *agent.ToolEnd:
		p.calls = slices.DeleteFunc(p.calls, func(call *agent.ToolStart) bool { return call.CallID == e.CallID })
		if p.transient && len(p.calls) > 0 {
			p.show(describeCall(p.calls[0]))
		}
	case *agent.Child:
		if _, ok := WarningIn(e); ok {
			p.erase()
		} else if p.children.update(e) && len(p.children) > 0 {
			p.show(p.children.String())
		}
	case *agent.Retry:
		p.show(describeRetry(e))
	case *agent.Check:
		p.show(describeCheck(e))
	case *agent.Compaction:
		p.show(describeCompaction(e))
	case *agent.Warning, *agent.Failure:
		p.erase()
	case *agent.Done:
		p.erase()
		if !p.transient {
			for _, line := range describeWork(e.Result) {
				Diagnose(p.w, line)
			}
			Diagnose(p.w, describeResult(e.Result))
		}
	}
}

func (p *progress) show(activity string) {
	if activity == p.shown {
		return
	}
	p.shown = activity
	p.out = p.out[:0]
	if p.step != "" {
		activity = p.step + ": " + activity
	}
	if p.transient {
		p.out = append(p.out, eraseLine...)
		p.row(span{dim, activity})
		p.out = p.out[:len(p.out)-1] // stay on the line
	} else {
		p.row(span{plain, "agentctl: " + activity})
	}
	_, _ = p.w.Write(p.out)
}

func (p *progress) erase() {
	if p.transient && p.shown != "" {
		p.shown = ""
		_, _ = io.WriteString(p.w, eraseLine)
	}
}

package output

import (
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
)

// A transcript lays out what happens within steps, for the pretty and github views.
type transcript struct {
	page
	text        block // of the model
	excerptEnds int   // the lines shown from each end of a tool's result

	calls    map[string]string // the running ones, described, by id
	lastCall string            // the id on the last line, if that is a call's start
	stepText bool              // the model has written in this step
}

func (t *transcript) add(event agent.Event) {
	reasoning := block{"┊ ", "┊ ", dim}
	before, lastCall := len(t.out), t.lastCall
	switch e := event.(type) {
	case *agent.StepStart:
		t.calls = map[string]string{}
		t.stepText = false
	case *agent.Token:
		t.stepText = true
		if t.block == reasoning && (t.started || len(t.word) > 0) {
			t.end()
			t.out = append(t.out, '\n')
		}
		t.flow(t.text, e.Token)
	case *agent.Reasoning:
		t.flow(reasoning, e.Token)
	case *agent.ModelStream:
		if e.Event.Type == agent.StreamCallStart || e.Event.Type == agent.StreamDone {
			t.end() // the last word need not wait for a long call or check
		}
	case *agent.ToolStart:
		t.startCall(e)
		return
	case *agent.ToolEnd:
		t.endCall(e, e.CallID == lastCall)
	case *agent.Child:
		t.addChild(e)
	case *agent.Retry:
		t.note("↻", yellow, describeRetry(e))
	case *agent.Compaction:
		t.note("≡", dim, describeCompaction(e))
	case *agent.Check:
		t.row(verdict(e.Passed), span{plain, describeCheck(e)})
		if !e.Passed {
			t.excerpt(e.Detail)
		}
	case *agent.StepEnd:
		t.end()
		if t.stepText && e.Step.StopReason == llm.StopError {
			t.note("!", yellow, "the text above broke off, and does not count")
		}
	}
	if len(t.out) > before {
		t.lastCall = ""
	}
}

func (t *transcript) note(sign string, s style, text string) {
	t.paragraph(block{sign + " ", "  ", s}, text)
}

func (t *transcript) startCall(call *agent.ToolStart) {
	input := strings.TrimRight(" "+describeInput(call.Input), " ")
	t.row(span{cyan, "→ "}, span{bold, call.ToolName}, span{plain, input})
	t.lastCall = call.CallID
	if t.calls != nil {
		t.calls[call.CallID] = call.ToolName + input
	}
}

// endCall names the call again, unless its start is on the line above.
func (t *transcript) endCall(call *agent.ToolEnd, adjacent bool) {
	sign := verdict(!call.IsError)
	sign.text = "  " + sign.text
	spans := []span{sign, {dim, strings.TrimSpace(duration(call.Duration) + " " + string(call.Code))}}
	result := strings.TrimSpace(call.Result)
	fitsOnTheLine := result != "" && len(result) <= 40 && !strings.Contains(result, "\n")
	switch {
	case !adjacent:
		spans = append(spans, span{dim, " · " + t.calls[call.CallID]})
	case fitsOnTheLine && !call.IsError:
		t.row(append(spans, span{dim, " · "}, span{plain, result})...)
		return
	}
	t.row(spans...)
	t.excerpt(call.Result)
}

// excerpt shows the first and the last lines of text.
func (t *transcript) excerpt(text string) {
	text = strings.Trim(withoutControls(text), "\n")
	if text == "" {
		return
	}
	lines := strings.Split(text, "\n")
	if hidden := len(lines) - 2*t.excerptEnds; hidden > 1 {
		lines[t.excerptEnds] = "… " + count(hidden, "more line")
		lines = append(lines[:t.excerptEnds+1], lines[len(lines)-t.excerptEnds:]...)
	}
	for _, line := range lines {
		t.row(span{dim, strings.TrimRight("  │ "+line, " ")})
	}
}

// outcome writes the last lines of a run.
func (t *transcript) outcome(result *agent.Result) {
	for _, line := range describeWork(result) {
		t.row(span{plain, "  " + line})
	}
	sign := verdict(result.Status == agent.StatusCompleted)
	t.paragraph(block{sign.text, "  ", sign.style}, describeResult(result))
}

func verdict(good bool) span {
	if good {
		return span{green, "✓ "}
	}
	return span{red, "✗ "}
}

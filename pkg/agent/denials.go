package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// maxDenials keeps the result's line short.
const maxDenials = 100

// A Denial is a call that was refused.
type Denial struct {
	ToolName string `json:"toolName"`
	Reason   string `json:"reason"`
}

func denialOf(toolName string, result tools.Result) Denial {
	reason, _, _ := strings.Cut(result.Text, "\n")
	return Denial{toolName, fmt.Sprintf("%.300s", reason)}
}

func (d Denial) String() string { return "a call of " + d.ToolName + " was denied: " + d.Reason }

// A callSummary is what came of the tool calls of a run and its sub-agents. It tells a run
// that had nothing to do from one that was not allowed to do it.
type callSummary struct {
	allowed bool // some call was not denied
	acted   bool // a tool of the user's succeeded, and may have had an effect that no file shows
	touched bool // a call ran that may have changed something
	// failedToWrite means that a file tool failed, or that a command was denied.
	failedToWrite bool

	denied      string // the first denial of any call
	deniedWrite string // the first denial of a file tool that writes
	deniedAct   string // the first denial of a tool of the user's
}

func (t *callSummary) add(effect tools.Effect, call llm.ToolCall, result tools.Result) {
	if result.Code == tools.CodeDenied {
		t.addDenial(effect, denialOf(call.Name, result).String())
		return
	}
	succeeded := result.Code == ""
	t.merge(callSummary{
		allowed:       result.Code != tools.CodeUnknownTool,
		touched:       effect != tools.EffectNone,
		acted:         effect == tools.EffectUnknown && succeeded,
		failedToWrite: effect == tools.EffectWrite && !succeeded,
	})
}

func (t *callSummary) addDenial(effect tools.Effect, denial string) {
	t.denied = cmp.Or(t.denied, denial)
	switch effect {
	case tools.EffectWrite:
		t.deniedWrite = cmp.Or(t.deniedWrite, denial)
	case tools.EffectUnknown:
		t.deniedAct = cmp.Or(t.deniedAct, denial)
	case tools.EffectCommand:
		t.failedToWrite = true
	case tools.EffectNone:
	}
}

func (t *callSummary) merge(other callSummary) {
	t.allowed = t.allowed || other.allowed
	t.acted = t.acted || other.acted
	t.touched = t.touched || other.touched
	t.failedToWrite = t.failedToWrite || other.failedToWrite
	t.denied = cmp.Or(t.denied, other.denied)
	t.deniedWrite = cmp.Or(t.deniedWrite, other.deniedWrite)
	t.deniedAct = cmp.Or(t.deniedAct, other.deniedAct)
}

// noteCall records how a call ended, and returns a hint to add to its result.
func (c *checker) noteCall(call llm.ToolCall, result tools.Result) (hint string) {
	if call.Name != noChangeName {
		c.forgetAnswers()
	}
	isSubAgent := slices.ContainsFunc(c.config.SubAgents, func(s SubAgent) bool { return s.Name == call.Name })
	if !isSubAgent || result.Code == tools.CodeDenied { // for a sub-agent that ran, its own calls count instead
		c.result.calls.add(c.tools.Effect(call.Name), call, result)
	}
	if result.Code != tools.CodeDenied {
		return ""
	}
	c.result.addDenials(denialOf(call.Name, result))
	if c.config.canGiveUp() {
		return giveUpHint
	}
	return ""
}

func (r *Result) addDenials(more ...Denial) {
	room := maxDenials - len(r.Denied)
	r.Denied = append(r.Denied, more[:min(len(more), room)]...)
}

// checkPermitted fails a run that changed nothing because its calls were denied. Its answer
// can only say that the work was not allowed, and must not count as success.
func (c *checker) checkPermitted(hasChanged bool) error {
	calls := &c.result.calls
	wantedToWrite := calls.deniedWrite != "" && (c.isInCheckout() || !calls.acted)
	wantedToAct := calls.deniedAct != "" && !calls.acted
	allDenied := calls.denied != "" && !calls.allowed
	mayNeedNoTool := c.hasInput || c.config.checksAnswers()
	var cause string
	switch {
	case hasChanged:
		return nil
	case wantedToWrite || wantedToAct:
		cause = "nothing was changed, and " + cmp.Or(calls.deniedWrite, calls.deniedAct)
		calls.touched = false
	case allDenied && !mayNeedNoTool:
		cause = "no call was allowed, and " + calls.denied
	default:
		return nil
	}
	if err := c.sendBack("The task is not done: " + cause + "\nTry again if that has changed."); err != nil {
		return err
	}
	return Errorf(CodeNotPermitted, "%s", cause)
}

// storedDenials returns what the session keeps of the denials, so that a resumed task
// does not pass merely because the model does not try again.
func (c *checker) storedDenials() (denials session.Denials) {
	calls := c.result.calls
	if !calls.touched {
		denials.Change = cmp.Or(calls.deniedWrite, calls.deniedAct)
	}
	if !calls.allowed && !c.hasInput {
		denials.Call = calls.denied
	}
	return denials
}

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

// A callTally is what came of the calls of a run and its sub-agents.
type callTally struct {
	allowed bool // some call was not denied
	acted   bool // a tool of the user's has had an effect, which no file may show
	touched bool // a call ran that may have changed something
	// failedToWrite means that a file tool failed, or that a command was denied.
	failedToWrite bool
	// The first denials: of any call, of a file tool that writes, and of a tool of the user's.
	denied, deniedWrite, deniedAct string
}

func (t *callTally) add(effect tools.Effect, call llm.ToolCall, result tools.Result) {
	if result.Code != tools.CodeDenied {
		t.allowed = t.allowed || result.Code != tools.CodeUnknownTool
		t.touched = t.touched || effect != tools.EffectNone
		t.acted = t.acted || effect == tools.EffectUnknown && result.Code == ""
		t.failedToWrite = t.failedToWrite || effect == tools.EffectWrite && result.Code != ""
		return
	}
	denial := denialOf(call.Name, result).String()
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

func (t *callTally) merge(other callTally) {
	t.allowed = t.allowed || other.allowed
	t.acted = t.acted || other.acted
	t.touched = t.touched || other.touched
	t.failedToWrite = t.failedToWrite || other.failedToWrite
	t.denied = cmp.Or(t.denied, other.denied)
	t.deniedWrite = cmp.Or(t.deniedWrite, other.deniedWrite)
	t.deniedAct = cmp.Or(t.deniedAct, other.deniedAct)
}

// noteCall enters how a call ended, and returns what the model is to be told besides.
func (j *judge) noteCall(call llm.ToolCall, result tools.Result) (hint string) {
	if call.Name != noChangeName {
		j.hearing.forgetAnswers()
	}
	isSubAgent := slices.ContainsFunc(j.config.SubAgents, func(s SubAgent) bool { return s.Name == call.Name })
	if !isSubAgent || result.Code == tools.CodeDenied { // a sub-agent's own calls count
		j.result.calls.add(j.tools.Effect(call.Name), call, result)
	}
	if result.Code != tools.CodeDenied {
		return ""
	}
	j.result.addDenials(denialOf(call.Name, result))
	if j.config.canGiveUp() {
		return giveUpHint
	}
	return ""
}

func (r *Result) addDenials(more ...Denial) {
	r.Denied = append(r.Denied, more[:min(len(more), maxDenials-len(r.Denied))]...)
}

// checkPermitted refuses an answer that can only say that the work was not allowed.
func (j *judge) checkPermitted(hasChanged bool) error {
	calls := &j.result.calls
	wantedToWrite := calls.deniedWrite != "" && (j.isInCheckout() || !calls.acted)
	wantedToAct := calls.deniedAct != "" && !calls.acted
	nothingAllowed := calls.denied != "" && !calls.allowed && !j.hasInput && !j.config.judgeAnswers()
	var cause string
	switch {
	case hasChanged:
		return nil
	case wantedToWrite || wantedToAct:
		cause = "nothing was changed, and " + cmp.Or(calls.deniedWrite, calls.deniedAct)
		calls.touched = false
	case nothingAllowed:
		cause = "no call was allowed, and " + calls.denied
	default:
		return nil
	}
	if err := j.sendBack("The task is not done: " + cause + "\nTry again if that has changed."); err != nil {
		return err
	}
	return Errorf(CodeNotPermitted, "%s", cause)
}

// standingRefusal is what a session keeps of the denials, so that a task does not pass
// when it is resumed merely because the model does not try again.
func (j *judge) standingRefusal() (standing session.Refusal) {
	calls := j.result.calls
	if !calls.touched {
		standing.Change = cmp.Or(calls.deniedWrite, calls.deniedAct)
	}
	if !calls.allowed && !j.hasInput {
		standing.Call = calls.denied
	}
	return standing
}

package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/x/clip"
)

const (
	giveUpName = "give_up"
	giveUpHint = "\nIf the task cannot be done without this, call " + giveUpName + "."
	// maxDenials keeps the result's line short.
	maxDenials = 100
)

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

// canGiveUp reports whether the runs of c offer give_up. It is the agent's own, and
// in no Set, so that a rule meant for other tools does not close the honest way out.
func (c Config) canGiveUp() bool {
	return slices.ContainsFunc(c.Tools, func(t tools.Tool) bool { return t.Role != tools.RoleCalculator }) &&
		!slices.ContainsFunc(c.Tools, func(t tools.Tool) bool { return t.Name == giveUpName }) &&
		!slices.Contains(c.Policy.Deny, giveUpName)
}

func giveUpSpec() llm.Tool {
	return llm.Tool{
		Name:        giveUpName,
		Description: "End the run as failed, when the task cannot be done or only by faking it. Bad news that was asked for is an answer, not this.",
		Input:       json.RawMessage(`{"type":"object","properties":{"reason":{"type":"string"}},"required":["reason"]}`),
	}
}

func (r *run) isGiveUp(call llm.ToolCall) bool {
	return call.Name == giveUpName && r.config.canGiveUp()
}

// gaveUp returns the run's error if one of calls gives up, however it is spelled.
func (r *run) gaveUp(calls []llm.ToolCall) error {
	for _, call := range calls {
		if call = r.tools.Resolve(call); !r.isGiveUp(call) {
			continue
		}
		reason := strings.Trim(call.Arguments, "{} \n")
		if given := gjson.Get(call.Arguments, "reason"); given.Exists() {
			reason = strings.TrimSpace(given.String())
		}
		return Errorf(CodeGaveUp, "%s", clip.String(cmp.Or(reason, "the model gave up, and did not say why")))
	}
	return nil
}

// permits is what came of the calls of a run and its sub-agents.
type permits struct {
	allowed bool // some call was not denied
	// acted means that a tool of the user's has had an effect, which no checkpoint shows.
	acted bool
	// touched means that a call ran which may have changed something.
	touched bool
	// The first refusals: of any call, of a change to the workspace, and of such a tool.
	refused, refusedWrite, refusedAct string
}

// noteCall enters how a call ended, and returns what the model is to be told besides.
func (r *run) noteCall(call llm.ToolCall, result tools.Result) (hint string) {
	isSubAgent := slices.ContainsFunc(r.config.SubAgents, func(s SubAgent) bool { return s.Name == call.Name })
	effect, p := r.tools.Effect(call.Name, nil), &r.result.permits
	if result.Code != tools.CodeDenied {
		p.touched = p.touched || !r.tools.ReadOnly(call.Name)
		if !isSubAgent && result.Code != tools.CodeUnknownTool { // a sub-agent's own calls count
			p.allowed, p.acted = true, p.acted || effect == tools.EffectUnknown && result.Code == ""
		}
		return ""
	}
	denial := denialOf(call.Name, result)
	p.refused = cmp.Or(p.refused, denial.String())
	switch effect {
	case tools.EffectWrite:
		r.refuseWrite(denial.String())
	case tools.EffectUnknown:
		p.refusedAct = cmp.Or(p.refusedAct, denial.String())
	case tools.EffectNone, tools.EffectCommand:
	}
	r.addDenials(denial)
	if r.config.canGiveUp() {
		return giveUpHint
	}
	return ""
}

// refuseWrite notes that a change which the model wanted was not made, or not kept.
func (r *run) refuseWrite(what string) {
	r.result.permits.refusedWrite = cmp.Or(r.result.permits.refusedWrite, what)
}

func (r *run) addDenials(more ...Denial) {
	r.result.Denied = append(r.result.Denied, more[:min(len(more), maxDenials-len(r.result.Denied))]...)
}

// answerFor makes a sub-agent's calls count as the run's own.
func (r *run) answerFor(child *Result) {
	p, c := &r.result.permits, child.permits
	*p = permits{
		p.allowed || c.allowed, p.acted || c.acted, p.touched || c.touched,
		cmp.Or(p.refused, c.refused), cmp.Or(p.refusedWrite, c.refusedWrite), cmp.Or(p.refusedAct, c.refusedAct),
	}
	r.addDenials(child.Denied...)
}

// checkPermitted refuses an answer that can only say that the work was not allowed.
func (r *run) checkPermitted() error {
	var cause string
	switch p := r.result.permits; {
	case p.refusedWrite != "" && (r.writes() || !p.acted), p.refusedAct != "" && !p.acted:
		if changed, err := r.changed(); changed || err != nil {
			return err
		}
		cause, r.result.permits.touched = "nothing was changed, and "+cmp.Or(p.refusedWrite, p.refusedAct), false
	case p.refused != "" && !p.allowed && !r.hasInput && !r.config.judgeAnswers():
		cause = "no call was allowed, and " + p.refused
	default:
		return nil
	}
	return cmp.Or(r.sendBack("The task is not done: "+cause+"\nTry again if that has changed."), Errorf(CodeNotPermitted, "%s", cause))
}

// standingRefusal is what a session keeps of permits.
func (r *run) standingRefusal() (standing session.Refusal) {
	p := r.result.permits
	if !p.touched {
		standing.Change = cmp.Or(p.refusedWrite, p.refusedAct)
	}
	if !p.allowed && !r.hasInput {
		standing.Call = p.refused
	}
	return standing
}

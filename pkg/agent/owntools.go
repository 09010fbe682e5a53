package agent

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

// These tools are the agent's own. They are in no Set, so that a rule meant for other
// tools does not close the honest ways out.
const (
	giveUpName    = "give_up"
	noChangeName  = "no_change"
	keepFilesName = "keep_files"

	giveUpHint  = "\nIf the task cannot be done without this, call " + giveUpName + "."
	reasonInput = `{"type":"object","properties":{"reason":{"type":"string"}},"required":["reason"]}`
)

var (
	giveUpSpec = llm.Tool{
		Name:        giveUpName,
		Description: "End the run as failed, when the task cannot be done or only by faking it. Bad news that was asked for is an answer, not this.",
		Input:       json.RawMessage(reasonInput),
	}
	noChangeSpec = llm.Tool{
		Name:        noChangeName,
		Description: "End the run when the task needs no change. The reason is your answer.",
		Input:       json.RawMessage(reasonInput),
	}
	keepFilesSpec = llm.Tool{
		Name:        keepFilesName,
		Description: "Deliver git-ignored files or folders that a command wrote or removed.",
		Input:       json.RawMessage(`{"type":"object","properties":{"paths":{"type":"array","items":{"type":"string"}}},"required":["paths"]}`),
	}
)

// mayOffer reports whether the name of one of the agent's own tools is neither taken nor denied.
func (c Config) mayOffer(name string) bool {
	isTaken := slices.ContainsFunc(c.Tools, func(t tools.Tool) bool { return t.Name == name })
	return !isTaken && !slices.Contains(c.Policy.Deny, name)
}

func (c Config) canGiveUp() bool {
	return slices.ContainsFunc(c.Tools, func(t tools.Tool) bool { return t.Role != tools.RoleCalculator }) && c.mayOffer(giveUpName)
}

// ownTools returns those that this run offers.
func (s *runState) ownTools() (specs []llm.Tool) {
	if s.config.canGiveUp() {
		specs = append(specs, giveUpSpec)
	}
	if s.work == nil {
		return specs
	}
	if s.config.mayOffer(noChangeName) {
		specs = append(specs, noChangeSpec)
	}
	writesUnseen := slices.ContainsFunc(s.given.Tools, func(t tools.Tool) bool { return t.Effect() == tools.EffectUnknown || t.RunsCommands })
	if writesUnseen && !s.work.IsLive() && s.config.mayOffer(keepFilesName) {
		specs = append(specs, keepFilesSpec)
	}
	return specs
}

func hasTool(specs []llm.Tool, name string) bool {
	return slices.ContainsFunc(specs, func(spec llm.Tool) bool { return spec.Name == name })
}

// callOwnTool returns the result of one of them. What it means for the run is decided after the round.
func callOwnTool(call llm.ToolCall, w *workspace.Workspace) tools.Result {
	switch call.Name {
	case giveUpName:
		return tools.Result{Output: tools.Text("The run ends here.")}
	case noChangeName:
		return tools.Result{Output: tools.Text("Noted.")}
	}
	paths := gjson.Get(call.Arguments, "paths").Array()
	if len(paths) == 0 {
		return tools.Result{Code: tools.CodeInvalidInput, Output: tools.Text("name the files or folders in paths")}
	}
	for _, path := range paths {
		file, err := w.Locate(path.String())
		if err == nil {
			err = w.CheckWritable(file)
		}
		if err != nil {
			return tools.Result{Code: tools.CodeFailed, Output: tools.Text(clip.String(err.Error()))}
		}
		w.Keep(file)
	}
	return tools.Result{Output: tools.Text("They are part of the change.")}
}

// reasonFor returns the reason given to an own tool, if one of calls is of it, however that is spelled.
func (l *loop) reasonFor(name string, calls []llm.ToolCall) (reason string, called bool) {
	for _, call := range calls {
		call = l.tools.Resolve(call)
		if call.Name != name || !hasTool(l.ownTools(), name) {
			continue
		}
		reason = strings.Trim(call.Arguments, "{} \n")
		if given := gjson.Get(call.Arguments, "reason"); given.Exists() {
			reason = strings.TrimSpace(given.String())
		}
		return reason, true
	}
	return "", false
}

// gaveUp returns the run's error if one of calls gives up.
func (l *loop) gaveUp(calls []llm.ToolCall) error {
	reason, called := l.reasonFor(giveUpName, calls)
	if !called {
		return nil
	}
	return Errorf(CodeGaveUp, "%s", clip.String(cmp.Or(reason, "the model gave up, and did not say why")))
}

// endWithoutChange takes the reason of no_change for the answer, which spares a reply,
// unless the model has given one already or must give it in a form.
func (j *judge) endWithoutChange(reason string) error {
	j.hearing.reason = cmp.Or(reason, "the model did not say why")
	if answer := j.hearing.unexplained; answer != "" {
		return j.check(answer)
	}
	if j.schema != nil {
		return j.allowance.mayContinue()
	}
	if err := j.work.Scan(j.ctx); err != nil {
		return err
	}
	if !j.work.IsEmpty() {
		j.hearing.reason = ""
		if err := j.sendBack("But you have changed files or git's state. Take that back and call " + noChangeName + " again, or answer and say what you did."); err != nil {
			return err
		}
		return j.allowance.mayContinue()
	}
	return j.check(j.hearing.reason)
}

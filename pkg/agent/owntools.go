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

// These tools are the agent's own. They are in no tools.Set, so that a rule meant for other
// tools cannot keep the model from saying that it has failed, or has nothing to change.
const (
	giveUpName    = "give_up"
	noChangeName  = "no_change"
	keepFilesName = "keep_files"

	giveUpHint  = "\nIf the task cannot be done without this, call " + giveUpName + "."
	reasonInput = `{"type":"object","properties":{"reason":{"type":"string"}},"required":["reason"]}`
	pathsInput  = `{"type":"object","properties":{"paths":{"type":"array","items":{"type":"string"}}},"required":["paths"]}`
)

var (
	giveUpSpec = llm.Tool{
		Name: giveUpName,
		Description: "End the run as failed, when the task cannot be done or only by faking it. " +
			"Bad news that was asked for is an answer, not this.",
		Input: json.RawMessage(reasonInput),
	}
	noChangeSpec = llm.Tool{
		Name:        noChangeName,
		Description: "End the run when the task needs no change. The reason is your answer.",
		Input:       json.RawMessage(reasonInput),
	}
	keepFilesSpec = llm.Tool{
		Name:        keepFilesName,
		Description: "Deliver git-ignored files or folders that a command wrote or removed.",
		Input:       json.RawMessage(pathsInput),
	}
)

// mayOffer reports whether the name of one of the agent's own tools is neither taken nor denied.
func (c Config) mayOffer(name string) bool {
	isTaken := slices.ContainsFunc(c.Tools, func(t tools.Tool) bool { return t.Name == name })
	return !isTaken && !slices.Contains(c.Policy.Deny, name)
}

func (c Config) canGiveUp() bool {
	hasMoreThanCalculator := slices.ContainsFunc(c.Tools, func(t tools.Tool) bool { return t.Role != tools.RoleCalculator })
	return hasMoreThanCalculator && c.mayOffer(giveUpName)
}

// ownTools returns those of the agent's own tools that this run offers.
func (s *runState) ownTools() (specs []llm.Tool) {
	if s.config.canGiveUp() {
		specs = append(specs, giveUpSpec)
	}
	if s.change == nil {
		return specs
	}
	if s.config.mayOffer(noChangeName) {
		specs = append(specs, noChangeSpec)
	}
	writesUnseen := slices.ContainsFunc(s.given.Tools, func(t tools.Tool) bool {
		return t.Effect() == tools.EffectUnknown || t.RunsCommands
	})
	if writesUnseen && !s.change.IsLive() && s.config.mayOffer(keepFilesName) {
		specs = append(specs, keepFilesSpec)
	}
	return specs
}

func hasTool(specs []llm.Tool, name string) bool {
	return slices.ContainsFunc(specs, func(spec llm.Tool) bool { return spec.Name == name })
}

// callOwnTool returns the result of a call of one of the agent's own tools. The loop acts on
// give_up and no_change only when all calls of the reply have ended.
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

// reasonFor looks in calls for the own tool of this name, and returns the reason that the
// model gave it. It accepts a misspelled name, and arguments that are not JSON.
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

// endWithoutChange acts on a call of no_change. Its reason becomes the answer, which saves a
// step, unless the model has answered already or the answer must fit a schema.
func (c *checker) endWithoutChange(reason string) error {
	c.noChangeReason = cmp.Or(reason, "the model did not say why")
	if answer := c.passedAnswer; answer != "" {
		return c.check(answer)
	}
	if c.schema != nil {
		return c.stepLimit.mayContinue()
	}
	if err := c.change.Scan(c.ctx); err != nil {
		return err
	}
	if !c.change.IsEmpty() {
		c.noChangeReason = ""
		const feedback = "But you have changed files or git's state. Take that back and call " + noChangeName +
			" again, or answer and say what you did."
		if err := c.sendBack(feedback); err != nil {
			return err
		}
		return c.stepLimit.mayContinue()
	}
	return c.check(c.noChangeReason)
}

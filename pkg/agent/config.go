package agent

import (
	"context"
	"encoding/json"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/internal/schema"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

// Config describes an Agent. Only Model is required.
type Config struct {
	Model llm.Model
	// Fallbacks take over in turn, when quota or retries run out.
	Fallbacks []llm.Model
	Options   llm.Options
	System    string
	// Facts add to what a run with file tools, a shell or Until is told of its
	// situation: its folder, the date, its rules and its limits.
	Facts []Fact
	// Instructions, if set, finds what each run's workspace asks of the model; see
	// package instructions.
	Instructions func(*workspace.Workspace) (Instructions, error)

	Tools  []tools.Tool
	Policy tools.Policy
	// SubAgents are further tools.
	SubAgents []SubAgent
	// NoNarration drops the request that the model say what it is doing before
	// each tool call.
	NoNarration bool

	// Apply is ApplyOnSuccess if it is empty, unless the workspace has NoCheckpoint.
	Apply Apply
	// Branch, if set, gets the change of each writing run as commits; see [change.Options].
	Branch string
	// Attempts, if set, is how many runs try each task side by side, each in a private
	// copy and all within one budget and timeout. The first to pass the Checks is
	// delivered; one that changed nothing wins only if no other passes.
	Attempts int
	// Escalate lists the models that take a task over in turn, each from the start, when
	// the one before fails the Checks, gives up, is stuck or runs out of steps. Those
	// before the last have together a quarter of MaxCost, and half of the time and tokens.
	Escalate []llm.Model

	Limits
	Checks
	Hooks []Hook

	// Labels are repeated in the *RunStart and the Result of each run, and Version,
	// that of the calling program, in the *RunStart.
	Labels  map[string]string
	Version string
	// Folder is what the *RunStart of a run that has no workspace names instead.
	Folder string
	// Profile is kept with each writing run whose session has none, for whoever will [Continue] it.
	Profile Profile

	// RawDeltas repeats text and reasoning as *ModelStream events.
	RawDeltas bool
	// IrrevocableTokens is for readers that cannot drop a step's text: a fault
	// after the first token then ends the run instead of being retried.
	IrrevocableTokens bool
}

// Checks decide whether an answer counts. A run also fails if it changes what its
// workspace protects.
type Checks struct {
	// Schema is a JSON Schema that the answer must fit.
	Schema json.RawMessage
	// Commands are checks that say what they depend on, as those of package check do.
	// They run before Until, or if they are held out, before Assert.
	Commands []change.Check
	// Until judges an answer. One that does not pass goes back to the model
	// with the detail, and the run goes on.
	Until CheckFunc
	// Assert judges, once, the answer that has passed Until. The model learns
	// nothing of it.
	Assert CheckFunc
	// IfFailing completes a writing run with no model call if its checks pass before any change.
	IfFailing bool
	// Prove demands of a writing run a test that fails without its change.
	Prove bool
	// Reviewer, if set, reads a change that has passed all else, and may object to it.
	Reviewer *llm.Model
	// Conditions say what Until and Assert do, so that a Session can tell them from others.
	Conditions []Condition
	// FailOn lists the warnings that fail the run; see [FailOnCodes].
	FailOn []Code
}

// A CheckFunc judges an answer. An error ends the run. It finds the run's folder
// with [workspace.FromContext].
type CheckFunc = func(ctx context.Context, answer string) (passed bool, detail string, err error)

// AllOf returns the check that runs checks in order until one fails, or nil for none.
func AllOf(checks ...CheckFunc) CheckFunc {
	if len(checks) == 0 {
		return nil
	}
	return func(ctx context.Context, answer string) (bool, string, error) {
		var details strings.Builder
		for _, check := range checks {
			passed, detail, err := check(ctx, answer)
			if !passed || err != nil {
				return false, detail, err
			}
			details.WriteString(detail)
		}
		return true, details.String(), nil
	}
}

// AnswerSchema returns Schema without the wrapper of a vendor's API, if it has one.
func (c Checks) AnswerSchema() json.RawMessage { return schema.Unwrap(c.Schema) }

// A Hook is called with each event after the reader has had it, and the run
// waits for it. An error denies the call of a *ToolStart, with the error's text
// as the reason. After any other event it is a warning, except that nothing can
// follow a *Failure or *Done. Hooks of concurrent runs are called concurrently.
// They also get the events of attempts and sub-agents, but not their start and end.
type Hook func(context.Context, Event) error

func (c Config) models() []llm.Model { return append([]llm.Model{c.Model}, c.Fallbacks...) }

// allModels returns every model that a run may call, the main one first.
func (c Config) allModels() []llm.Model {
	models := append(c.models(), c.Escalate...)
	for _, s := range c.SubAgents {
		if s.Model != nil {
			models = append(models, *s.Model)
		}
	}
	if c.Reviewer != nil {
		models = append(models, *c.Reviewer)
	}
	return models
}

func (c Config) validate() error {
	if err := c.Limits.validate(); err != nil {
		return err
	}
	if err := c.validateApply(); err != nil {
		return err
	}
	if err := c.validateEvidence(); err != nil {
		return err
	}
	for _, model := range c.models() {
		if model.Provider == nil {
			return Errorf(CodeUsage, "the model %q has no Provider; get a model from package catalog", model.Name)
		}
	}
	return checkPrices(c.budgetInside(nil), c)
}

func (c Config) validateEvidence() error {
	for _, asked := range []struct {
		option.Option
		isSet, needsUntil bool
	}{{option.IfFailing, c.IfFailing, true}, {option.Prove, c.Prove, true}, {option.Reviewer, c.Reviewer != nil, false}} {
		switch {
		case asked.isSet && asked.needsUntil && !c.hasUntil():
			return Errorf(CodeUsage, "%s needs a check; add %s", asked.Option, option.Until)
		case asked.isSet && !c.Writes():
			return Errorf(CodeUsage, "%s is for a run that can change files; add %s", asked.Option, option.Tools.With("write"))
		}
	}
	if c.IfFailing && c.Schema != nil {
		return Errorf(CodeUsage, "%s may give no answer, which cannot fit %s; drop one of the two", option.IfFailing, option.Schema)
	}
	return nil
}

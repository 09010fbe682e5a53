package agent

import (
	"context"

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
	options := []struct {
		name       option.Option
		isSet      bool
		needsUntil bool
	}{
		{name: option.IfFailing, isSet: c.IfFailing, needsUntil: true},
		{name: option.Prove, isSet: c.Prove, needsUntil: true},
		{name: option.Reviewer, isSet: c.Reviewer != nil},
	}
	for _, o := range options {
		if !o.isSet {
			continue
		}
		if o.needsUntil && !c.hasUntil() {
			return Errorf(CodeUsage, "%s needs a check; add %s", o.name, option.Until)
		}
		if !c.Writes() {
			return Errorf(CodeUsage, "%s is for a run that can change files; add %s", o.name, option.Tools.With("write"))
		}
	}
	if c.IfFailing && c.Schema != nil {
		return Errorf(CodeUsage, "%s may give no answer, which cannot fit %s; drop one of the two", option.IfFailing, option.Schema)
	}
	return nil
}

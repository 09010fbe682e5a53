package agent

import (
	"cmp"
	"context"
	"iter"
	"sync"

	"agentctl/pkg/internal/schema"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

// An Agent carries out tasks. It is safe for concurrent use.
type Agent struct {
	given  Config // as New got it
	config Config // with its defaults, and with its sub-agents among the tools
	tools  *tools.Set
	schema *schema.Schema // nil without Config.Schema
	// childAgent is set if child runs do the work. It makes the attempts, or is the first of tryAgents.
	childAgent *Agent
	tryAgents  []*Agent // one for Model and each of Config.Escalate; nil without those
	reviewer   *Agent   // nil without Checks.Reviewer
	// request is what all model calls of all runs have in common.
	request llm.Request
	// noFolder is the workspace of the tasks that bring none.
	noFolder workspace.Workspace
	// refusedCaps maps a model's name to a limit on the reply's tokens that it has refused as too high.
	refusedCaps sync.Map
}

// New returns an Agent, or an *Error with CodeUsage.
func New(config Config) (*Agent, error) {
	given := config
	if config.MaxCost == 0 {
		config.MaxCost = config.defaultMaxCost()
		config.costIsDefault = true
	}
	config.Retries = cmp.Or(config.Retries, DefaultRetries)
	if err := config.validate(); err != nil {
		return nil, err
	}
	all, err := config.AllTools()
	if err != nil {
		return nil, err
	}
	config.Tools = all
	config.Schema = config.AnswerSchema()
	set, err := tools.NewSet(config.Tools, config.Policy)
	if err != nil {
		return nil, Errorf(CodeUsage, "%w", err)
	}
	a := &Agent{given: given, config: config, tools: set, request: llm.Request{
		System:  systemPrompt(config, set),
		Tools:   set.Offer(),
		Schema:  config.Schema,
		Options: config.Options,
	}}
	if config.Schema != nil {
		a.schema, err = schema.Compile(config.Schema)
		if err != nil {
			return nil, Errorf(CodeUsage, "%s: %w", option.Schema, err)
		}
	}
	if err := a.buildChildAgents(); err != nil {
		return nil, err
	}
	return a, nil
}

// buildChildAgents makes the agents of the tries, the attempts and the reviewer that the Config asks for.
func (a *Agent) buildChildAgents() (err error) {
	if len(a.config.Escalate) > 0 {
		a.tryAgents, err = newTryAgents(a.given, a.config.Limits)
		if err != nil {
			return err
		}
		a.childAgent = a.tryAgents[0]
	}
	if a.config.Attempts != 0 {
		a.childAgent, err = newAttemptAgent(a.given)
		if err != nil {
			return err
		}
	}
	if a.config.Reviewer != nil {
		a.reviewer, err = newReviewer(a.given)
	}
	return err
}

// Stream runs the task while its events are read. The first is a *RunStart and
// the last a *Done, whatever happens. A slow reader slows the run; leaving the
// loop early cancels the run and waits for its tools.
//
// To choose the code of a cancelled run, cancel ctx with an *Error as its cause.
func (a *Agent) Stream(ctx context.Context, task Task) iter.Seq[Event] {
	return a.stream(ctx, task, func(r *run) error { return r.perform(task) })
}

// Run is Stream for callers who want only the result, which is never nil. The
// error is an *Error unless the run completed.
func (a *Agent) Run(ctx context.Context, task Task) (*Result, error) {
	result := a.watch(ctx, task, func(Event) {})
	return result, result.Err()
}

// watch runs task to its end, and calls onEvent with each event.
func (a *Agent) watch(ctx context.Context, task Task, onEvent func(Event)) (result *Result) {
	for event := range a.Stream(ctx, task) {
		onEvent(event)
		if done, ok := event.(*Done); ok {
			result = done.Result
		}
	}
	return result
}

// Abort returns the events of a run of task that could not be set up because of err.
// Of config it uses the names and the hooks, as far as they are filled in.
func Abort(ctx context.Context, config Config, task Task, err error) iter.Seq[Event] {
	return (&Agent{config: config}).stream(ctx, task, func(*run) error { return err })
}

// Package agent runs a tool-using language model in a loop, and reports what
// happens as a stream of events.
//
// An [Agent] is a model, its tools and its limits. It is built once, and carries
// out any number of tasks:
//
//	a, err := agent.New(agent.Config{Model: model, Tools: []tools.Tool{tools.Calculator()}})
//	if err != nil {
//		return err
//	}
//	result, err := a.Run(ctx, agent.Task{Text: "Calculate (3 + 4) * 5"})
//
// A nil error means a whole answer that passed every one of the [Checks]. Any other
// is an [*Error] that wraps its cause, for [errors.Is] and [errors.As].
// [Agent.Stream] is the same run, event by event.
//
// What belongs to one run comes with its [Task]: the folder that its tools and
// checks work in, the [Budget] that it shares with others, and the [Session] that
// it goes on from.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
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
	config Config
	tools  *tools.Set
	schema *schema.Schema // nil without Config.Schema
	// attempter is set if other runs do the work. It makes the attempts, or the first try of ladder.
	attempter *Agent
	ladder    []*Agent // nil without Config.Escalate
	reviewer  *Agent   // nil without Checks.Reviewer
	// request is what all model calls of all runs have in common.
	request llm.Request
	// nowhere is the workspace of the tasks that bring none.
	nowhere workspace.Workspace
	// refusedCaps holds, by a model's name, a length of reply that it has refused.
	refusedCaps sync.Map
}

// A Task is the input of one run.
type Task struct {
	Text  string
	Files []llm.File
	// Title says in the *RunStart what the run is for. Text does not, since it may
	// hold data that is not for a log.
	Title string
	// HasInput says that Text holds data to work on, besides the request. Such a task
	// may be done even if every tool call is denied.
	HasInput bool
	// Inputs are the parts of Text that hold data. With HasInput and none, all of Text is one.
	Inputs []Input
	// Shared, if set, is the start that many tasks have in common, to be cached.
	Shared *llm.Prefix

	// Workspace is where tools, checks and hooks work. If it is nil, a run that a
	// tool started has that tool's, and any other has no folder.
	Workspace *workspace.Workspace
	// Budget is one that the run shares with others. If it is nil, a run that a
	// tool started shares that of the tool's run.
	Budget *Budget

	// Session is the conversation that the run continues and adds to; nil
	// starts one that is not kept. With no Text and no Files, or those of its
	// unfinished task, the run resumes the session's last task. A change that a
	// run does not deliver stays in the session, and the next run goes on with it.
	Session *Session

	// Branch, if set, takes the place of Config.Branch.
	Branch string

	// Patch, if set, is given the changes of a writing run whatever its status, in
	// the form that `git apply` takes. It returns where it saved them. A run that fails
	// without a reply or a change does not call it.
	Patch func(patch []byte) (path string, err error)

	// UnsolvedBy names models that Config.Escalate is to pass over, as they have failed
	// at this task before. The last model always tries.
	UnsolvedBy []string

	attempt *attempt

	// Warnings arose while the task was prepared. They count as the run's own.
	Warnings []Warning
}

func (t Task) shortTitle() string { return fmt.Sprintf("%.*s", longestTitle, t.Title) }

// Plus returns t followed by the text, files and warnings of attached.
func (t Task) Plus(attached Task) Task {
	if attached.Text != "" {
		attached.HasInput = true
		t.Inputs = slices.Concat(t.inputs(), attached.inputs())
		t.Text, t.HasInput = t.Text+"\n\n"+attached.Text, true
	}
	t.Files = slices.Concat(t.Files, attached.Files)
	t.Warnings = slices.Concat(t.Warnings, attached.Warnings)
	return t
}

// After is Plus with attached first, where a vendor can cache it for other tasks.
func (t Task) After(attached Task) Task {
	text := t.Text
	files := slices.Concat(attached.Files, t.Files)
	if attached.Text != "" {
		text = attached.Text + "\n\n" + t.Text
	}
	t = t.Plus(attached)
	t.Text = text
	t.Files = files
	return t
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
		if a.schema, err = schema.Compile(config.Schema); err != nil {
			return nil, Errorf(CodeUsage, "%s: %w", option.Schema, err)
		}
	}
	if len(config.Escalate) > 0 {
		if a.ladder, err = newLadder(given, config.Limits); err != nil {
			return nil, err
		}
		a.attempter = a.ladder[0]
	}
	if config.Attempts != 0 {
		if a.attempter, err = newAttempter(given); err != nil {
			return nil, err
		}
	}
	if config.Reviewer != nil {
		if a.reviewer, err = newReviewer(given); err != nil {
			return nil, err
		}
	}
	return a, nil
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

// watch runs task to its end, and shows each event to see.
func (a *Agent) watch(ctx context.Context, task Task, see func(Event)) (result *Result) {
	for event := range a.Stream(ctx, task) {
		see(event)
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

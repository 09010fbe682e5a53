package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
)

// Child wraps an event of a run that this run has started: an attempt or a sub-agent.
type Child struct {
	Header
	Name   string `json:"name"`
	CallID string `json:"callId,omitempty"` // of the call that started a sub-agent
	Event  Event  `json:"event"`
}

// UnmarshalJSON leaves Event nil if this version does not know its type.
func (c *Child) UnmarshalJSON(data []byte) (err error) {
	var wrapper struct {
		Header
		Name   string          `json:"name"`
		CallID string          `json:"callId"`
		Event  json.RawMessage `json:"event"`
	}
	if err := json.Unmarshal(data, &wrapper); err != nil {
		return err
	}
	if wrapper.Event == nil {
		return errors.New("no event")
	}
	c.Header = wrapper.Header
	c.Name = wrapper.Name
	c.CallID = wrapper.CallID
	c.Event, err = ParseEvent(wrapper.Event)
	return err
}

// A ChildResult sums up an attempt, a try or a sub-agent.
type ChildResult struct {
	RunID  string   `json:"runId"`
	Name   string   `json:"name"`
	Model  string   `json:"model"`
	Status Status   `json:"status"`
	Cost   *float64 `json:"cost"` // US dollars; nil if unknown
	// Unsolved marks a try that failed in a way which passes the task to the next model.
	Unsolved bool `json:"unsolved,omitempty"`
}

// forChild returns the config of a run inside one of c. The parent's budget and
// timeout cover it, and nobody prints its text as the answer.
func (c Config) forChild() Config {
	c.MaxCost = NoMaxCost
	c.MaxTotalTokens = 0
	c.Timeout = 0
	c.IrrevocableTokens = false
	c.Attempts = 0
	c.Escalate = nil
	hooks := c.Hooks
	c.Hooks = nil
	for _, hook := range hooks {
		c.Hooks = append(c.Hooks, func(ctx context.Context, event Event) error {
			switch event.(type) {
			case *RunStart, *Failure, *Done: // a hook would take these for the parent's
				return nil
			}
			return hook(ctx, event)
		})
	}
	return c
}

// emitChild wraps and sends an event of a child run, and at its end adds the child to the
// result. callID is empty unless the child is a sub-agent.
func (s *runState) emitChild(name, callID string, event Event) {
	s.events.emit(&Child{Name: name, CallID: callID, Event: event})
	done, ok := event.(*Done)
	if !ok {
		return
	}
	child := done.Result
	s.result.Children = append(s.result.Children, ChildResult{
		RunID:  child.RunID,
		Name:   name,
		Model:  child.Model,
		Status: child.Status,
		Cost:   child.Cost,
	})
	if callID == "" { // the calls of an attempt or a reviewer are not the run's own
		return
	}
	s.result.calls.merge(child.calls)
	s.result.addDenials(child.Denied...)
	// A model would take these for one more tool error, and answer without the work.
	if child.Status == StatusBudgetExceeded || slices.Contains(s.config.FailOn, child.Code) {
		s.cancel(Errorf(child.Code, "in %s: %w", name, child.Err()))
	}
}

// A parentRun has child runs do its task: attempts side by side, or one model after another.
type parentRun struct{ *runState }

// childTask returns the task for an attempt or a try, in the parent's workspace and budget.
func (p parentRun) childTask(task Task, fork *Session, link *attempt) Task {
	task.Session = fork
	task.Workspace = p.workspace
	task.Budget = (*Budget)(p.budget)
	task.Warnings = nil // the parent has sent them
	task.attempt = link
	return task
}

// adopt makes the result and the conversation of a child the parent's own.
func (p parentRun) adopt(result *Result, conversation *Session) {
	err := p.events.recorder.follow(conversation.inner(), p.config.Profile)
	p.events.warnOfRecord(err)

	own := p.result
	p.result = *result
	p.result.RunID = own.RunID
	p.result.Children = own.Children
	slices.SortFunc(p.result.Children, func(a, b ChildResult) int {
		return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) // attempt-2 before attempt-10
	})
}

// passPatchOn gives Task.Patch the patch that the adopted child has kept after its failure.
func (p parentRun) passPatchOn(task Task) (err error) {
	if task.Patch == nil || p.change == nil {
		return nil
	}
	var patch []byte
	if p.result.Patch != "" {
		patch, err = os.ReadFile(p.result.Patch)
		if err != nil {
			return err
		}
	} else if !p.result.hadReply() {
		return nil
	}
	p.result.Patch, err = task.Patch(patch)
	return err
}

package agent

import (
	"context"
	"encoding/json"
	"errors"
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
	c.Header, c.Name, c.CallID = wrapper.Header, wrapper.Name, wrapper.CallID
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
	c.MaxCost, c.MaxTotalTokens, c.Timeout, c.Attempts, c.IrrevocableTokens = NoMaxCost, 0, 0, 0, false
	c.Escalate = nil
	hooks := c.Hooks
	c.Hooks = nil
	for _, hook := range hooks {
		c.Hooks = append(c.Hooks, func(ctx context.Context, event Event) error {
			switch event.(type) {
			case *RunStart, *Failure, *Done: // these mean the whole job to whoever hooks them
				return nil
			}
			return hook(ctx, event)
		})
	}
	return c
}

func (s *runState) emitChild(name, callID string, event Event) {
	s.events.emit(&Child{Name: name, CallID: callID, Event: event})
	done, ok := event.(*Done)
	if !ok {
		return
	}
	child := done.Result
	s.result.Children = append(s.result.Children, ChildResult{RunID: child.RunID, Name: name, Model: child.Model, Status: child.Status, Cost: child.Cost})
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

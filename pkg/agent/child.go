package agent

import (
	"encoding/json"
	"errors"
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

// A ChildResult sums up an attempt or a sub-agent.
type ChildResult struct {
	RunID  string   `json:"runId"`
	Name   string   `json:"name"`
	Model  string   `json:"model"`
	Status Status   `json:"status"`
	Cost   *float64 `json:"cost"` // US dollars; nil if unknown
}

func (r *run) emitChild(name, callID string, event Event) {
	if done, ok := event.(*Done); ok {
		child := done.Result
		r.result.Children = append(r.result.Children, ChildResult{child.RunID, name, child.Model, child.Status, child.Cost})
	}
	r.emit(&Child{Name: name, CallID: callID, Event: event})
}

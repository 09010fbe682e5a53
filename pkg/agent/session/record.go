package session

import (
	"errors"
	"fmt"
	"slices"

	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// A record is one change to a session, and one line of its journal.
type record struct {
	Kind       recordKind            `json:"type"`
	Profile    *Profile              `json:"profile,omitempty"`
	Message    *llm.Message          `json:"message,omitempty"`
	Conditions []Condition           `json:"conditions,omitempty"`
	Paused     bool                  `json:"paused,omitempty"`
	Baseline   *baseline             `json:"baseline,omitempty"`
	CallID     string                `json:"callId,omitempty"`
	Result     *llm.ToolResult       `json:"result,omitempty"`
	Notes      []tools.Note          `json:"notes,omitempty"`
	Denials    Denials               `json:"refusal,omitzero"`
	Output     *Output               `json:"output,omitempty"`
	Digest     string                `json:"digest,omitempty"`
	Change     *change.Portable      `json:"change,omitempty"`
	Delivered  []change.PortableFile `json:"delivered,omitempty"`
	Version    int                   `json:"version,omitempty"`
}

type recordKind string

const (
	recordVersion   recordKind = "version"   // the lines after it are of Version
	recordProfile   recordKind = "profile"   // what carries over to the next run; no credentials
	recordTask      recordKind = "task"      // a new task, with its Digest and Conditions
	recordRejected  recordKind = "rejected"  // the provider would not take the task
	recordBaseline  recordKind = "baseline"  // only in version 1
	recordReply     recordKind = "reply"     // a whole reply of the model
	recordCall      recordKind = "call"      // a tool call is about to start
	recordResult    recordKind = "result"    // a tool call has ended
	recordFeedback  recordKind = "feedback"  // what a failed check told the model
	recordSummary   recordKind = "summary"   // replaces all messages but the task
	recordOutput    recordKind = "output"    // the answer has passed its checks
	recordChange    recordKind = "change"    // the undelivered change (see updateTo), and any new Conditions for it
	recordDelivered recordKind = "delivered" // the change has reached the workspace
)

// A baseline is how version 1 stored the globs that a task protects.
type baseline struct {
	Patterns []string `json:"patterns"`
}

func (b *baseline) conditions() (all []Condition) {
	for _, pattern := range b.Patterns {
		all = append(all, Condition{Option: "Protect", Value: pattern})
	}
	return all
}

// size returns roughly how many bytes r takes in memory.
func (r record) size() (bytes int) {
	if r.Message != nil {
		bytes += r.Message.Size()
	}
	if r.Result != nil {
		bytes += (&llm.Message{Results: []llm.ToolResult{*r.Result}}).Size()
	}
	if r.Change != nil {
		for _, file := range r.Change.Files {
			bytes += len(file.Patch)
		}
	}
	return bytes
}

// store puts a record on disk before it takes effect.
func (s *Session) store(r record) error {
	if s.journal != nil {
		if err := s.journal.append(r); err != nil {
			return err
		}
	}
	s.copyRecord(r)
	return s.apply(r)
}

// apply is the only code that changes a session, live or from its journal.
func (s *Session) apply(r record) error {
	if !s.isTemporary {
		s.records = append(s.records, r)
	}
	switch kind, message := r.Kind, r.Message; {
	case kind == recordProfile && r.Profile != nil:
		s.profile = *r.Profile
	case kind == recordTask && message != nil:
		s.applyTask(message, r.Conditions)
		s.digest = r.Digest
	case s.task == nil:
		return fmt.Errorf("a %q record before any task", kind)
	case kind == recordRejected:
		s.rejected = true
	case kind == recordBaseline && r.Baseline != nil:
		s.conditions = r.Baseline.conditions()
	case kind == recordReply && r.hasReply():
		s.applyReply(message, r.Paused)
	case kind == recordCall && s.started != nil:
		s.started[r.CallID] = true
	case kind == recordResult && r.Result != nil:
		s.notes.add(r.Notes)
		s.denials = r.Denials
		s.applyUpdate(r.Change)
		return s.applyResult(*r.Result)
	case kind == recordFeedback && message != nil:
		s.messages = append(s.messages, message)
		s.output = nil
		s.denials = r.Denials
	case kind == recordSummary && message != nil:
		if s.Unanswered() {
			s.messages = []*llm.Message{message, s.task}
		} else {
			s.messages = []*llm.Message{s.task, message}
		}
		s.summary = message
	case kind == recordOutput && r.Output != nil:
		s.output = r.Output
	case kind == recordChange && r.Change != nil:
		s.applyUpdate(r.Change)
		if r.Conditions != nil {
			s.changeConditions = r.Conditions
		}
	case kind == recordDelivered:
		s.applyDelivery(r.Delivered, r.Output)
	default:
		return fmt.Errorf("a %q record that is unknown or incomplete", kind)
	}
	return nil
}

// hasReply reports whether r has a message that a run can go on from.
func (r record) hasReply() bool {
	if r.Message == nil {
		return false
	}
	return r.Message.Text != "" || len(r.Message.Calls) > 0 || r.Paused
}

func (s *Session) applyReply(reply *llm.Message, paused bool) {
	s.messages = append(s.messages, reply)
	s.notes.markShown()
	s.paused = paused && len(reply.Calls) == 0
	s.started = map[string]bool{}
	s.results = map[string]llm.ToolResult{}
}

func (s *Session) applyTask(task *llm.Message, conditions []Condition) {
	if s.rejected && s.Unanswered() { // the provider would refuse every later request too
		s.messages = slices.Clip(s.messages[:len(s.messages)-1])
	}
	if s.notes == nil {
		s.notes = new(toolNotes)
	}
	s.messages = append(s.messages, task)
	s.task = task
	s.conditions = conditions
	if s.change.IsEmpty() {
		s.changeConditions = conditions
	}
	s.output = nil
	s.rejected = false
	s.denials = Denials{}
}

// applyResult collects the results of a reply's calls into one message, in the
// order asked.
func (s *Session) applyResult(result llm.ToolResult) error {
	reply := s.OpenReply()
	if reply == nil || s.results == nil {
		return errors.New("a result without a call")
	}
	s.results[result.CallID] = result
	if len(s.results) < len(reply.Calls) {
		return nil
	}
	message := &llm.Message{Role: llm.RoleTool}
	for _, call := range reply.Calls {
		result, ok := s.results[call.ID]
		if !ok {
			return errors.New("a result without a call")
		}
		message.Results = append(message.Results, result)
	}
	s.messages = append(s.messages, message)
	return nil
}

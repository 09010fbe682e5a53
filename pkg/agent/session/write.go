package session

import (
	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// SetProfile stores profile, if it is new.
func (s *Session) SetProfile(profile Profile) error {
	if profile == s.profile {
		return nil
	}
	return s.store(record{Kind: recordProfile, Profile: &profile})
}

// AddTask begins a new task. The digest identifies its text and files.
func (s *Session) AddTask(task *llm.Message, digest string, conditions []Condition) error {
	return s.store(record{Kind: recordTask, Message: task, Digest: digest, Conditions: conditions})
}

// RejectTask notes that the provider would not take the task. The next one replaces it.
func (s *Session) RejectTask() error {
	return s.store(record{Kind: recordRejected})
}

// AddReply stores the model's reply. A paused one is only part of its turn.
func (s *Session) AddReply(reply *llm.Message, paused bool) error {
	return s.store(record{Kind: recordReply, Message: reply, Paused: paused})
}

// StartCall notes that a call of the last reply may take effect from now on.
func (s *Session) StartCall(callID string) error {
	return s.store(record{Kind: recordCall, CallID: callID})
}

// AddResult stores how a call of the last reply ended. If now is not nil, it is the
// undelivered change as the call left it. One record holds both, so that a kill
// cannot store one without the other.
func (s *Session) AddResult(result llm.ToolResult, notes []tools.Note, denials Denials, now *change.Portable) error {
	return s.store(record{Kind: recordResult, Result: &result, Notes: notes, Denials: denials, Change: s.updateTo(now)})
}

// AddFeedback adds a message that tells the model why its answer was rejected.
func (s *Session) AddFeedback(text string, denials Denials) error {
	message := &llm.Message{Role: llm.RoleUser, Text: text}
	return s.store(record{Kind: recordFeedback, Message: message, Denials: denials})
}

// Compact replaces every message but the task with summary.
func (s *Session) Compact(summary string) error {
	message := &llm.Message{Role: llm.RoleUser, Text: summary}
	return s.store(record{Kind: recordSummary, Message: message})
}

// Complete marks the task as done.
func (s *Session) Complete(output Output) error {
	if s.output != nil && *s.output == output {
		return nil
	}
	return s.store(record{Kind: recordOutput, Output: &output})
}

package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// A Session is a conversation that outlasts a run. The zero value is an empty
// one in memory; OpenSession gives one on disk. It serves one run at a time.
type Session struct {
	journal *journal // nil in memory
	profile Profile

	messages   []*llm.Message // what the model sees
	task       *llm.Message   // the latest, which is among messages
	summary    *llm.Message   // the latest, if any
	rejected   bool           // the provider would not take the task
	conditions []Condition    // that the task began with
	refusal    refusal        // that stands against the task
	output     *storedOutput  // nil until the task is completed

	notes *notebook // nil before the first task

	// The state of the last reply.
	paused  bool
	started map[string]bool
	results map[string]llm.ToolResult
}

// A Profile is what a session remembers of how it was run, for its owner to
// use again. The Agent does not read it.
type Profile struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	API      string `json:"api,omitempty"`
	BaseURL  string `json:"baseUrl,omitempty"`
	System   string `json:"system,omitempty"`
}

// Profile returns the profile that was set last.
func (s *Session) Profile() Profile { return s.profile }

// SetProfile stores profile, if it is new.
func (s *Session) SetProfile(profile Profile) error {
	if profile == s.profile {
		return nil
	}
	return s.store(record{Kind: recordProfile, Profile: &profile})
}

// Fork returns a session in memory that goes on from where s is now.
func (s *Session) Fork() *Session {
	fork := *s
	fork.journal, fork.messages = nil, s.history()
	fork.started, fork.results = maps.Clone(s.started), maps.Clone(s.results)
	fork.notes = s.notes.clone()
	return &fork
}

// IsEmpty reports whether the next task will be the first of the conversation. A
// task that the provider would not take is forgotten.
func (s *Session) IsEmpty() bool { return len(s.messages) == 0 || len(s.messages) == 1 && s.rejected }

// Size returns roughly how many bytes the conversation takes in memory.
func (s *Session) Size() (bytes int) {
	for _, message := range s.messages {
		bytes += message.Size()
	}
	return bytes
}

// Close releases the session's file, if it has one.
func (s *Session) Close() error {
	if s.journal == nil {
		return nil
	}
	return s.journal.file.Close()
}

func (s *Session) history() []*llm.Message { return slices.Clip(s.messages) }

// unanswered reports whether the task has had no reply.
func (s *Session) unanswered() bool { return s.messages[len(s.messages)-1] == s.task }

// openReply returns the last message if it is a reply still to be acted on.
func (s *Session) openReply() *llm.Message {
	if n := len(s.messages); n > 0 && s.messages[n-1].Role == llm.RoleAssistant && !s.paused {
		return s.messages[n-1]
	}
	return nil
}

// answer returns the open reply's text, after that of the paused parts of its turn.
func (s *Session) answer() (text string) {
	for _, message := range slices.Backward(s.messages) {
		if message.Role != llm.RoleAssistant {
			break
		}
		text = message.Text + text
	}
	return text
}

// openCalls returns the calls that have no result.
func (s *Session) openCalls() []llm.ToolCall {
	reply := s.openReply()
	if reply == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(reply.Calls), func(call llm.ToolCall) bool {
		_, answered := s.results[call.ID]
		return answered
	})
}

// compactable reports whether there is more than a task and a summary.
func (s *Session) compactable() bool {
	return slices.ContainsFunc(s.messages, func(m *llm.Message) bool { return m != s.task && m != s.summary })
}

// A record is one change to a session, and one line of its journal.
type record struct {
	Kind       recordKind      `json:"type"`
	Profile    *Profile        `json:"profile,omitempty"`
	Message    *llm.Message    `json:"message,omitempty"`
	Conditions []Condition     `json:"conditions,omitempty"`
	Paused     bool            `json:"paused,omitempty"`
	Baseline   *baseline       `json:"baseline,omitempty"`
	CallID     string          `json:"callId,omitempty"`
	Result     *llm.ToolResult `json:"result,omitempty"`
	Notes      []tools.Note    `json:"notes,omitempty"`
	Refusal    refusal         `json:"refusal,omitzero"`
	Output     *storedOutput   `json:"output,omitempty"`
	Version    int             `json:"version,omitempty"`
}

type recordKind string

const (
	recordVersion  recordKind = "version"
	recordProfile  recordKind = "profile"
	recordTask     recordKind = "task"
	recordRejected recordKind = "rejected"
	recordBaseline recordKind = "baseline"
	recordReply    recordKind = "reply"
	recordCall     recordKind = "call"
	recordResult   recordKind = "result"
	recordFeedback recordKind = "feedback"
	recordSummary  recordKind = "summary"
	recordOutput   recordKind = "output"
)

// A baseline is how version 1 noted what a task protects.
type baseline struct {
	Patterns []string `json:"patterns"`
}

// storedOutput is an Output in a form that tells a JSON string from text.
type storedOutput struct {
	Text   string `json:"text"`
	IsJSON bool   `json:"isJson,omitempty"`
}

// store puts a record on disk before it takes effect.
func (s *Session) store(change record) error {
	if s.journal != nil {
		if err := s.journal.append(change); err != nil {
			return err
		}
	}
	return s.apply(change)
}

// complete marks the task as done.
func (s *Session) complete(output Output) error {
	if s.output != nil && Output(*s.output) == output {
		return nil
	}
	return s.store(record{Kind: recordOutput, Output: new(storedOutput(output))})
}

// apply is the only code that changes a session, live or from its journal.
func (s *Session) apply(change record) error {
	switch kind, message := change.Kind, change.Message; {
	case kind == recordProfile && change.Profile != nil:
		s.profile = *change.Profile
	case kind == recordTask && message != nil:
		if s.rejected && s.unanswered() { // it would spoil every later request
			s.messages = slices.Clip(s.messages[:len(s.messages)-1])
		}
		s.messages, s.notes = append(s.messages, message), cmp.Or(s.notes, new(notebook))
		s.task, s.output, s.rejected = message, nil, false
		s.conditions, s.refusal = change.Conditions, refusal{}
	case s.task == nil:
		return fmt.Errorf("a %q record before any task", kind)
	case kind == recordRejected:
		s.rejected = true
	case kind == recordBaseline && change.Baseline != nil:
		s.conditions = globConditions("Protect", change.Baseline.Patterns)
	case kind == recordReply && message != nil && (message.Text != "" || len(message.Calls) > 0 || change.Paused):
		s.messages = append(s.messages, message)
		s.notes.markShown()
		s.paused = change.Paused && len(message.Calls) == 0
		s.started, s.results = map[string]bool{}, map[string]llm.ToolResult{}
	case kind == recordCall && s.started != nil:
		s.started[change.CallID] = true
	case kind == recordResult && change.Result != nil:
		s.notes.add(change.Notes)
		s.refusal = change.Refusal
		return s.applyResult(*change.Result)
	case kind == recordFeedback && message != nil:
		s.messages, s.output, s.refusal = append(s.messages, message), nil, change.Refusal
	case kind == recordSummary && message != nil:
		if s.unanswered() {
			s.messages = []*llm.Message{message, s.task}
		} else {
			s.messages = []*llm.Message{s.task, message}
		}
		s.summary = message
	case kind == recordOutput && change.Output != nil:
		s.output = change.Output
	default:
		return fmt.Errorf("a %q record that is unknown or incomplete", kind)
	}
	return nil
}

// applyResult collects the results of a reply's calls into one message, in the
// order asked.
func (s *Session) applyResult(result llm.ToolResult) error {
	reply := s.openReply()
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

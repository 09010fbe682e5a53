// Package session keeps a conversation between runs, in memory or in a journal on disk.
//
// A session is a fold over records. Each method that changes one makes a record,
// writes it to the journal, and only then applies it. Reading a journal applies the
// same records again. So a resumed run is the ordinary loop on a longer session.
//
// Start with [Open], [Read] or the zero [Session]. The methods that add records are in
// write.go and change.go. A new kind of record goes in record.go, and needs a new
// journalVersion and a sample in testdata/formats.
//
// A journal has one JSON object a line, and is only ever appended to. Its first line is
// {"format":"agentctl-session","version":N}. A last line that a crash has torn is
// dropped. When a file of an older version is continued, a "version" record follows its
// lines, so that an older release refuses the file and does not misread it.
//
// Version 2 has no "change" or "delivered" records and no digest of a task, so only a
// run without a task resumes it. Version 1 also lacks conditions, and a result's notes
// and files.
package session

import (
	"maps"
	"slices"

	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// A Session is a conversation that outlasts a run. The zero value is an empty
// one in memory; Open gives one on disk. It serves one run at a time.
type Session struct {
	journal *journal // nil in memory
	profile Profile

	// CopyTo replays records, and then passes each new one to copy.
	records     []record
	copy        func(lines []byte)
	isTemporary bool // if set, records stays empty

	messages   []*llm.Message // what the model sees
	task       *llm.Message   // the latest, which is among messages
	digest     string         // of the task as it was given
	summary    *llm.Message   // the latest, if any
	rejected   bool           // the provider would not take the task
	conditions []Condition    // the checks and rules that the task began with
	denials    Denials        // those that keep the task from completing
	output     *Output        // nil until the task is completed

	change           change.Portable // made, and not yet delivered
	changeConditions []Condition
	deliveries       [][]change.PortableFile
	notes            *toolNotes // nil before the first task

	// The state of the last reply.
	paused  bool
	started map[string]bool
	results map[string]llm.ToolResult
}

// A Profile is what a session remembers of how it was run, for its owner to
// use again. A run does not read it.
type Profile struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	API      string `json:"api,omitempty"`
	BaseURL  string `json:"baseUrl,omitempty"`
	System   string `json:"system,omitempty"`
}

// Profile returns the profile that was set last.
func (s *Session) Profile() Profile { return s.profile }

// Fork returns a session in memory that goes on from where s is now.
func (s *Session) Fork() *Session {
	fork := *s
	fork.journal = nil
	fork.copy = nil
	fork.records = slices.Clip(s.records)
	fork.messages = s.Messages()
	fork.started = maps.Clone(s.started)
	fork.results = maps.Clone(s.results)
	fork.notes = s.notes.clone()
	return &fork
}

// IsEmpty reports whether the next task will be the first of the conversation. A
// task that the provider would not take is forgotten.
func (s *Session) IsEmpty() bool {
	hasOnlyRejectedTask := len(s.messages) == 1 && s.rejected
	return len(s.messages) == 0 || hasOnlyRejectedTask
}

// Size returns roughly how many bytes the conversation takes in memory.
func (s *Session) Size() (bytes int) {
	for _, r := range s.records {
		bytes += r.size()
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

// IsOnDisk reports whether the session has a journal.
func (s *Session) IsOnDisk() bool { return s.journal != nil }

// Messages returns what the model sees. The caller must not change them.
func (s *Session) Messages() []*llm.Message { return slices.Clip(s.messages) }

// Task returns the latest task, which is among the Messages, or nil before the first.
func (s *Session) Task() *llm.Message { return s.task }

// HasUnfinishedTask reports whether the latest task is unfinished, and has this digest.
func (s *Session) HasUnfinishedTask(digest string) bool {
	return s.digest == digest && s.output == nil && !s.rejected
}

// Conditions returns the checks and rules that the latest task began with.
func (s *Session) Conditions() []Condition { return s.conditions }

// Denials returns the denied calls that keep the latest task from completing.
func (s *Session) Denials() Denials { return s.denials }

// Output returns the task's answer, if the task is completed.
func (s *Session) Output() (output Output, completed bool) {
	if s.output == nil {
		return Output{}, false
	}
	return *s.output, true
}

// Started reports whether a call of the last reply has started.
func (s *Session) Started(callID string) bool { return s.started[callID] }

// Recall returns the notes that tools have left under key, oldest first. Tools may
// call it from their own goroutines.
func (s *Session) Recall(key string) []tools.Note { return s.notes.recall(key) }

// Unanswered reports whether the task has had no reply.
func (s *Session) Unanswered() bool { return s.messages[len(s.messages)-1] == s.task }

// OpenReply returns the last message if it is a reply still to be acted on.
func (s *Session) OpenReply() *llm.Message {
	if n := len(s.messages); n > 0 && s.messages[n-1].Role == llm.RoleAssistant && !s.paused {
		return s.messages[n-1]
	}
	return nil
}

// Answer returns the open reply's text, after that of the paused parts of its turn.
func (s *Session) Answer() (text string) {
	for _, message := range slices.Backward(s.messages) {
		if message.Role != llm.RoleAssistant {
			break
		}
		text = message.Text + text
	}
	return text
}

// OpenCalls returns the calls of the open reply that have no result yet.
func (s *Session) OpenCalls() []llm.ToolCall {
	reply := s.OpenReply()
	if reply == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(reply.Calls), func(call llm.ToolCall) bool {
		_, answered := s.results[call.ID]
		return answered
	})
}

// Compactable reports whether there is more than a task and a summary.
func (s *Session) Compactable() bool {
	return slices.ContainsFunc(s.messages, func(m *llm.Message) bool { return m != s.task && m != s.summary })
}

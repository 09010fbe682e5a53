package agent

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/workspace"
)

// A Result is the outcome of a run. A field that early logs lack is omitzero, so
// that those stay valid.
type Result struct {
	RunID  string `json:"runId"`
	Status Status `json:"status"`
	Output Output `json:"output"`
	Error  Reason `json:"error"`
	Code   Code   `json:"code"`
	Model  string `json:"model"` // after a fallback, the fallback
	Spend
	Duration   int64             `json:"duration"`
	ToolErrors int               `json:"toolErrors"`
	Warnings   int               `json:"warnings"`
	Labels     map[string]string `json:"labels,omitzero"`
	// Changes are what a writing run changed, and nil for any other.
	Changes []workspace.Change `json:"changes"`
	// Patch is where they were saved, if they were.
	Patch string `json:"patch,omitempty"`
	// Delivered is nil unless the run had a private copy.
	Delivered *bool `json:"delivered,omitempty"`
	// Branch is where the change goes, if not to the workspace. Commit is its new tip, if it has one.
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Left names what the model changed there that is no part of the change, such as build output.
	Left []string `json:"left,omitempty"`
	// Evidence is nil unless it is a writing run with checks.
	Evidence *change.Evidence `json:"evidence,omitempty"`
	// LastText is what the model last said, in a run that did not complete.
	LastText string `json:"lastText,omitempty"`
	// Denied holds the first calls that were refused, those of sub-agents too.
	Denied []Denial `json:"denied,omitzero"`
	// Children are its attempts, tries and sub-agents, whose spend is part of its own.
	Children []ChildResult `json:"children,omitzero"`
	Steps    []Step        `json:"steps"`

	// JSON does not keep these.
	cause    error
	calls    callSummary
	trace    change.Trace
	remasker *strings.Replacer // see runState.remasker
}

// Trace tells later whether a workspace has the run's change. It is empty unless that was delivered to its files.
func (r *Result) Trace() change.Trace { return r.trace }

// Err returns nil if the run completed, and otherwise an *Error.
func (r *Result) Err() error {
	if r.Status == StatusCompleted {
		return nil
	}
	return &Error{Code: r.Code, Message: string(r.Error), Err: r.cause}
}

func (r *Result) hadReply() bool {
	return slices.ContainsFunc(r.Steps, func(step Step) bool { return step.StopReason != llm.StopError })
}

func (r *Result) fail(failure *Error) {
	r.Status = failure.Code.Status()
	r.Code = failure.Code
	r.Error = Reason(failure.Message)
	r.Output = Output{}
	r.cause = failure
}

// A Step is one model call and the tool calls that it asked for.
type Step struct {
	Index     int   `json:"index"`
	StartedAt int64 `json:"startedAt"`
	Duration  int64 `json:"duration"`
	// FirstToken is the wait for the first piece of the reply; nil if none came.
	FirstToken *int64         `json:"firstToken"`
	Model      string         `json:"model"`
	StopReason llm.StopReason `json:"stopReason"`
	Spend
	ToolCalls []ToolCall `json:"toolCalls"` // those that started, in the order asked
}

// A ToolCall is the record of one call in a Step.
type ToolCall struct {
	CallID   string `json:"callId"`
	ToolName string `json:"toolName"`
	// Input is that of the *ToolStart, or past 4 KiB a string with its start.
	Input    json.RawMessage `json:"input"`
	IsError  bool            `json:"isError"`
	Duration int64           `json:"duration"`
}

// Status says how a run ended.
type Status string

// Only StatusCompleted means a whole answer that passed every check.
const (
	StatusCompleted      Status = "completed"
	StatusFailed         Status = "failed"
	StatusMaxSteps       Status = "max_steps_exceeded"
	StatusBudgetExceeded Status = "budget_exceeded"
	StatusTruncated      Status = "truncated"
	StatusCheckFailed    Status = "check_failed"
	StatusBlocked        Status = "blocked"
	StatusTimedOut       Status = "timed_out"
	StatusCancelled      Status = "cancelled"
)

// Output is a run's answer. It is empty, and null in JSON, unless the run completed.
type Output struct {
	Text string
	// IsJSON means that Text is one line of JSON that fits Checks.Schema.
	IsJSON bool
}

// MarshalJSON gives a string, the JSON value itself, or null.
func (o Output) MarshalJSON() ([]byte, error) {
	if o.IsJSON {
		return []byte(o.Text), nil
	}
	return stringOrNull(o.Text)
}

// UnmarshalJSON reverses MarshalJSON, but takes every string for plain text.
func (o *Output) UnmarshalJSON(data []byte) error {
	*o = Output{}
	if json.Unmarshal(data, &o.Text) != nil {
		*o = Output{Text: string(data), IsJSON: true}
	}
	return nil
}

// Reason is the text of a run's error.
type Reason string

// MarshalJSON gives null for an empty Reason.
func (r Reason) MarshalJSON() ([]byte, error) { return stringOrNull(string(r)) }

func stringOrNull(text string) ([]byte, error) {
	if text == "" {
		return []byte("null"), nil
	}
	return marshal(text)
}

// shortInput cuts a call's input, so that a result does not repeat every file that its run wrote.
func shortInput(input json.RawMessage) json.RawMessage {
	const limit = 4 << 10
	const note = "… [cut; tool_start has all %d bytes]"
	if len(input) <= limit {
		return input
	}
	for keep := limit; ; keep -= keep / 8 { // escapes make the string longer than its text
		start := strings.ToValidUTF8(string(input[:keep]), "")
		short, _ := marshal(start + fmt.Sprintf(note, len(input))) // a string always encodes
		if len(short) <= limit {
			return short
		}
	}
}

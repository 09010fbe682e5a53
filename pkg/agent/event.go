package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// EventsVersion is the version of the events' JSON form.
const EventsVersion = 1

// An Event is a pointer to one of the types that embed Header. Its JSON form
// is what the command prints. Readers must not change it.
type Event interface {
	// Type returns the value of the "type" field, such as "llm_token".
	Type() string
	// Head returns the fields that all events have.
	Head() *Header
}

// Header is the start of every event.
type Header struct {
	EventType string `json:"type"`
	RunID     string `json:"runId"`
	StepIndex *int   `json:"stepIndex,omitempty"` // nil outside a step

	remasker *strings.Replacer // for Masked; nil unless the run has restored a secret
}

// Head implements Event.
func (h *Header) Head() *Header { return h }

// Times are Unix milliseconds, and durations milliseconds.
type (
	// RunStart is the first event of every run.
	RunStart struct {
		Header
		Version   int      `json:"version"`
		Provider  string   `json:"provider"`
		Model     string   `json:"model"`
		Tools     []string `json:"tools"`
		StartedAt int64    `json:"startedAt"`

		Task           string            `json:"task,omitempty"` // the Title, cut at 1,000 characters
		Workspace      string            `json:"workspace,omitempty"`
		Labels         map[string]string `json:"labels,omitzero"`
		ProgramVersion string            `json:"agentctlVersion,omitempty"`
		// Instructions names the files whose text is in the system prompt.
		Instructions []string `json:"instructions,omitempty"`
	}

	// StepStart opens a step: one model call and the tool calls it asks for.
	StepStart struct{ Header }

	// Token is a piece of the model's text: whole UTF-8, and never empty.
	Token struct {
		Header
		Token string `json:"token"`
	}

	// Reasoning is a piece of the model's reasoning, which is no part of the answer.
	Reasoning struct {
		Header
		Token string `json:"token"`
	}

	// ModelStream is a piece of the model's stream, in a vendor-neutral form.
	ModelStream struct {
		Header
		Event StreamEvent `json:"event"`
	}

	// ToolStart comes before a tool runs.
	ToolStart struct {
		Header
		CallID   string `json:"callId"`
		ToolName string `json:"toolName"`
		// Input is the arguments, or a string with their text if they are not JSON.
		Input json.RawMessage `json:"input"`
	}

	// ToolOutput is a piece of a running tool's output.
	ToolOutput struct {
		Header
		CallID   string `json:"callId"`
		ToolName string `json:"toolName"`
		Output   string `json:"output"`
	}

	// ToolEnd follows every ToolStart.
	ToolEnd struct {
		Header
		CallID   string     `json:"callId"`
		ToolName string     `json:"toolName"`
		Result   string     `json:"result"`
		Duration int64      `json:"duration"`
		IsError  bool       `json:"isError"`
		Code     tools.Code `json:"code,omitempty"`
	}

	// StepEnd follows every StepStart. If the step stopped with llm.StopError,
	// its tokens are void.
	StepEnd struct {
		Header
		Step Step `json:"step"`
	}

	// Retry comes before a model call is made again. The reasoning and the tool
	// calls streamed by the failed try are void.
	Retry struct {
		Header
		Attempt int    `json:"attempt"` // from 1
		Delay   int64  `json:"delay"`
		Error   string `json:"error"`
		Code    Code   `json:"code"`
		Model   string `json:"model"` // the next to be tried
	}

	// Check is the verdict of one of the Checks.
	Check struct {
		Header
		Kind   Code           `json:"kind"`            // CodeSchema, CodeUntil, CodeAssert, CodeProtect or CodeReview
		Stage  change.Stage   `json:"stage,omitempty"` // of CodeUntil and CodeAssert
		Passed bool           `json:"passed"`
		Detail string         `json:"detail"`
		Tests  *change.Counts `json:"tests,omitempty"` // if its runner gave counts
	}

	// Compaction says that a summary has replaced the older history.
	Compaction struct {
		Header
		TokensBefore int `json:"tokensBefore"`
		TokensAfter  int `json:"tokensAfter"`
	}

	// Warning is something to know that did not stop the run.
	Warning struct {
		Header
		Warning string `json:"warning"`
		Code    Code   `json:"code"`
	}

	// Failure comes right before the Done of a run that did not complete.
	Failure struct {
		Header
		Error string `json:"error"`
		Code  Code   `json:"code"`
	}

	// Done is the last event of every run.
	Done struct {
		Header
		Result *Result `json:"result"`
	}
)

// A StreamEvent has the fields that its Type calls for.
type StreamEvent struct {
	Type    StreamType `json:"type"`
	ID      string     `json:"id,omitempty"`
	Name    string     `json:"name,omitempty"`
	Content string     `json:"content,omitempty"`
	*llm.Usage
	StopReason llm.StopReason `json:"stopReason,omitempty"`
}

// StreamType is the type of a StreamEvent.
type StreamType string

// The types of StreamEvent, with their fields.
const (
	StreamText          StreamType = "text_delta"      // Content; only with RawDeltas
	StreamReasoning     StreamType = "reasoning_delta" // Content; only with RawDeltas
	StreamCallStart     StreamType = "tool_call_start" // ID, Name
	StreamCallArguments StreamType = "tool_call_delta" // ID, Content
	StreamCallEnd       StreamType = "tool_call_end"   // ID
	StreamUsage         StreamType = "usage"           // Usage
	StreamDone          StreamType = "done"            // StopReason
)

//revive:disable:exported These all implement Event.

func (*RunStart) Type() string    { return "run_start" }
func (*StepStart) Type() string   { return "step_start" }
func (*Token) Type() string       { return "llm_token" }
func (*Reasoning) Type() string   { return "llm_reasoning" }
func (*ModelStream) Type() string { return "llm_stream" }
func (*ToolStart) Type() string   { return "tool_start" }
func (*ToolOutput) Type() string  { return "tool_output" }
func (*ToolEnd) Type() string     { return "tool_end" }
func (*StepEnd) Type() string     { return "step_end" }
func (*Retry) Type() string       { return "retry" }
func (*Check) Type() string       { return "check" }
func (*Compaction) Type() string  { return "compaction" }
func (*Child) Type() string       { return "child" }
func (*Warning) Type() string     { return "warning" }
func (*Failure) Type() string     { return "error" }
func (*Done) Type() string        { return "done" }

//revive:enable:exported

// BlankEvents returns a new, empty event of each type.
func BlankEvents() []Event {
	return []Event{
		&RunStart{}, &StepStart{}, &Token{}, &Reasoning{}, &ModelStream{},
		&ToolStart{}, &ToolOutput{}, &ToolEnd{}, &StepEnd{},
		&Retry{}, &Check{}, &Compaction{}, &Child{}, &Warning{}, &Failure{}, &Done{},
	}
}

// ParseEvent decodes one line of an event stream. For an event of a type that
// this version does not know, it returns nil and no error.
func ParseEvent(line []byte) (Event, error) {
	name := gjson.GetBytes(line, "type").Str
	for _, event := range BlankEvents() {
		if event.Type() != name {
			continue
		}
		if err := json.Unmarshal(line, event); err != nil {
			if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok { // its message would name Go types
				field := misfit.Field[strings.LastIndex(misfit.Field, ".")+1:]
				err = fmt.Errorf("%q cannot be a JSON %s", field, misfit.Value)
			}
			return nil, fmt.Errorf("malformed %s event: %w", name, err)
		}
		if done, ok := event.(*Done); ok && done.Result == nil {
			return nil, fmt.Errorf("malformed %s event: no result", name)
		}
		return event, nil
	}
	if name == "" || !json.Valid(line) {
		return nil, fmt.Errorf("not an event: %.60q", line)
	}
	return nil, nil
}

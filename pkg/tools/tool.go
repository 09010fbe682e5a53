// Package tools holds what an agent can do: the Tool type, the built-in tools,
// and the Set that checks and runs their calls.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// A Tool is a function that a model may call.
type Tool struct {
	Name        string
	Description string
	// Input is a JSON Schema for the arguments; nil accepts any object.
	Input json.RawMessage
	// MainArgument names the argument that a TOOL(GLOB) rule is matched on.
	MainArgument string
	// ReadOnly lets calls run beside others.
	ReadOnly bool
	// Timeout, if set, replaces the Policy's for this tool.
	Timeout time.Duration

	// Run gets arguments that fit Input, and must return when ctx ends. It may
	// write to live to show its progress. The model gets the result, or the
	// text of the error.
	Run func(ctx context.Context, input json.RawMessage, live io.Writer) (string, error)

	// judgesItself leaves the rules to Run, which knows the file that a path means.
	judgesItself bool
}

// A Result is the outcome of one call.
type Result struct {
	Text string // valid UTF-8, capped
	Code Code   // empty on success
}

// Code is the class of a failed call.
type Code string

// The ways in which a call fails.
const (
	CodeInvalidInput Code = "invalid_input"
	CodeUnknownTool  Code = "unknown_tool"
	CodeDenied       Code = "denied"
	CodeTimeout      Code = "timeout"
	CodeCancelled    Code = "cancelled"
	CodeFailed       Code = "failed"
)

// An Error lets a tool choose the Code of its failure. Any other error counts
// as CodeFailed.
type Error struct {
	Code    Code
	Message string
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

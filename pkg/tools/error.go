package tools

import (
	"errors"
	"fmt"

	"agentctl/pkg/workspace"
)

// Code is the class of a failed call.
type Code string

// The ways in which a call fails.
const (
	CodeInvalidInput Code = "invalid_input" // the arguments do not fit the tool
	CodeUnknownTool  Code = "unknown_tool"  // the run has no such tool
	CodeDenied       Code = "denied"        // a rule, a hook or a guard stopped the call, or its tool was not granted
	CodeTimeout      Code = "timeout"       // the call's time ran out
	CodeCancelled    Code = "cancelled"     // the run ended
	CodeFailed       Code = "failed"        // anything else
)

// An Error lets a tool choose the Code of its failure. Any other error counts
// as CodeFailed.
type Error struct {
	Code    Code
	Message string
	Err     error // the cause; may be nil
}

// Errorf returns an *Error with a formatted message, which wraps as [fmt.Errorf] does.
func Errorf(code Code, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), Err: err}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Err }

func codeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok && coded.Code != "" {
		return coded.Code
	}
	if errors.Is(err, workspace.ErrOffLimits) {
		return CodeDenied
	}
	return CodeFailed
}

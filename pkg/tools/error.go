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

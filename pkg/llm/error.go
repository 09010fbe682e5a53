package llm

import (
	"errors"
	"fmt"
	"time"
)

// An Error is a failed model call, classified by what the caller can do next.
type Error struct {
	Code Code
	// Message has the form "cause; what to do", and holds no credentials.
	Message string
	// RetryAfter is the wait that the server asked for, if any.
	RetryAfter time.Duration
	// NoRetry means that the server asked not to be sent this request again.
	NoRetry bool
	// Err is the failure beneath, such as a *net.OpError. It may be nil.
	Err error
}

// Errorf returns an Error with a formatted message. As in fmt.Errorf, %w names
// its cause.
func Errorf(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), Err: errors.Unwrap(err)}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// Code is the class of an Error.
type Code string

// Failures that a retry cannot fix.
const (
	CodeAuth            Code = "auth"
	CodeBadRequest      Code = "bad_request"
	CodeQuota           Code = "quota"
	CodeContextOverflow Code = "context_overflow"
	CodeProtocol        Code = "protocol"
	CodeReplayMismatch  Code = "replay_mismatch"
	CodeIO              Code = "io"
)

// Failures that may be gone on a retry.
const (
	CodeRateLimit   Code = "rate_limit"
	CodeUnavailable Code = "unavailable"
	CodeNetwork     Code = "network"
)

// Temporary reports whether the same request may succeed later.
func (c Code) Temporary() bool {
	return c == CodeRateLimit || c == CodeUnavailable || c == CodeNetwork
}

package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentctl/pkg/agent/budget"
	"agentctl/pkg/change"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

// An Error is the reason why a run did not complete.
type Error struct {
	Code    Code
	Message string // "cause; what to do"
	Err     error  // the cause, such as an *llm.Error or context.Canceled; may be nil
}

// Errorf returns an *Error with a formatted message, which wraps as [fmt.Errorf] does.
func Errorf(code Code, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), Err: err}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Err }

// Code is the class of an error or a warning. Each [llm.Code] is one too.
type Code string

// The codes of errors.
const (
	CodeUsage          Code = "usage"
	CodeIO                  = Code(llm.CodeIO)
	CodeMCP            Code = "mcp"
	CodeRefused        Code = "refused"
	CodeEmptyAnswer    Code = "empty_answer"
	CodeMaxSteps       Code = "max_steps"
	CodeMaxTotalTokens Code = "max_total_tokens"
	CodeMaxCost        Code = "max_cost"
	CodeMaxTokens      Code = "max_tokens"
	CodeSchema         Code = "schema"
	CodeUntil          Code = "until"
	CodeAssert         Code = "assert"
	CodeProtect        Code = "protect"
	CodeEvidence       Code = "evidence" // the checks pass, but that does not show enough
	CodeReview         Code = "review"
	CodeGaveUp         Code = "gave_up"
	CodeNotPermitted   Code = "not_permitted"
	CodeStuck          Code = "stuck"
	CodeConflict       Code = "conflict" // the work cannot be merged with what changed meanwhile
	CodeTimeout        Code = "timeout"
	CodeSignal         Code = "signal"
	CodeCancelled      Code = "cancelled" // by the caller, without a cause of its own
)

// The codes of warnings, and of the errors that Checks.FailOn makes of them.
const (
	CodeBudget         Code = "budget"
	CodeCompaction     Code = "compaction"
	CodeCounts         Code = "counts"
	CodeDelivery       Code = "delivery" // cannot fail a run, which may be delivered by then
	CodeDenied         Code = "denied"
	CodeEncoding       Code = "encoding"
	CodeFallback       Code = "fallback"
	CodeHook           Code = "hook"
	CodeInstructions   Code = "instructions"
	CodeOptionalServer Code = "optional_server"
	CodeOutcomeUnknown Code = "outcome_unknown"
	CodeReplayDiffers  Code = "replay_differs"
	CodeSandbox        Code = "sandbox"
	CodeSecret         Code = "secret"
	CodeUnsupported    Code = llm.WarningUnsupported
	CodeUnchanged      Code = "unchanged"
	CodeUnmatched      Code = "unmatched"
)

// FailOnCodes returns the codes that Checks.FailOn can name.
func FailOnCodes() []Code {
	return []Code{
		CodeBudget, CodeCompaction, CodeCounts, CodeDenied, CodeEncoding,
		CodeFallback, CodeHook, CodeInstructions, CodeOptionalServer,
		CodeOutcomeUnknown, CodeProtect, CodeReplayDiffers, CodeUnchanged,
		CodeSandbox, CodeSecret, CodeUnmatched, CodeUnsupported,
	}
}

// MarshalJSON gives null for an empty Code.
func (c Code) MarshalJSON() ([]byte, error) { return stringOrNull(string(c)) }

// Temporary reports whether the same run may succeed later.
func (c Code) Temporary() bool { return llm.Code(c).Temporary() }

// Status returns the status of a run that ends with this code.
func (c Code) Status() Status {
	switch c {
	case CodeMaxSteps:
		return StatusMaxSteps
	case CodeMaxTotalTokens, CodeMaxCost:
		return StatusBudgetExceeded
	case CodeMaxTokens:
		return StatusTruncated
	case CodeSchema, CodeUntil, CodeAssert, CodeProtect, CodeEvidence, CodeReview:
		return StatusCheckFailed
	case CodeGaveUp, CodeNotPermitted, CodeStuck, CodeConflict:
		return StatusBlocked
	case CodeTimeout:
		return StatusTimedOut
	case CodeSignal, CodeCancelled:
		return StatusCancelled
	}
	if slices.Contains(FailOnCodes(), c) {
		return StatusCheckFailed
	}
	return StatusFailed
}

// classify gives any error a code.
func classify(err error) *Error {
	if own, ok := errors.AsType[*Error](err); ok {
		return own
	}
	if exceeded, ok := errors.AsType[*budget.ExceededError](err); ok {
		code := CodeMaxCost
		if exceeded.Unit == budget.Tokens {
			code = CodeMaxTotalTokens
		}
		return &Error{code, exceeded.Error(), err}
	}
	if failed, ok := errors.AsType[*llm.Error](err); ok {
		return &Error{Code(failed.Code), failed.Message, err}
	}
	switch {
	case errors.Is(err, change.ErrConflict):
		return &Error{CodeConflict, err.Error() + "; run it again", err}
	case errors.Is(err, change.ErrCannotCopy), errors.Is(err, change.ErrBranch), errors.Is(err, git.ErrTooOld):
		return &Error{CodeUsage, err.Error(), err}
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{CodeTimeout, "the run took too long; raise " + option.Timeout.String(), err}
	case errors.Is(err, context.Canceled):
		return &Error{CodeCancelled, "the run was cancelled", err}
	}
	return &Error{CodeIO, err.Error(), err}
}

// interruption returns why ctx has ended, or nil if it has not.
func interruption(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	if cause, ok := errors.AsType[*Error](context.Cause(ctx)); ok {
		if cause.Code == CodeTimeout {
			return &Error{cause.Code, cause.Message, errors.Join(cause, context.DeadlineExceeded)}
		}
		return &Error{cause.Code, cause.Message, errors.Join(cause, ctx.Err())}
	}
	return ctx.Err()
}

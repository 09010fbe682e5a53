package change

import (
	"context"
	"errors"
	"fmt"

	"agentctl/pkg/x/option"
)

// ErrConflict is in the error of a change that does not fit with what others did meanwhile.
var ErrConflict = errors.New("the workspace has changed since the run began")

// An obstacleError is a conflict with something that may have been there all along.
type obstacleError struct{ cause error }

func (e obstacleError) Error() string {
	return e.cause.Error() + "; move what is in the way there, such as a file that git ignores"
}

func (e obstacleError) Unwrap() []error { return []error{ErrConflict, e.cause} }

// An uncommittedError is the conflict of a branch that is checked out with the named files. The
// work began from a commit, so they may have differed all along.
type uncommittedError string

func (e uncommittedError) Error() string {
	return "the branch is checked out, and the change does not merge with your own work in " + string(e)
}

func (uncommittedError) Is(target error) bool { return target == ErrConflict }

// A checkedOutError is the conflict of a change that moves a branch under another worktree's files.
type checkedOutError string

func (e checkedOutError) Error() string {
	return "the run moved " + string(e) + ", which another worktree has checked out"
}

func (checkedOutError) Is(target error) bool { return target == ErrConflict }

// ErrCannotCopy is in the error of a change for which no faithful copy can be made.
var ErrCannotCopy = errors.New("cannot make a private copy of the workspace")

func (c *Change) cannotBegin(ctx context.Context, cause error) error {
	switch {
	case ctx.Err() != nil || errors.Is(cause, ErrCannotCopy):
		return cause
	case c.options.Live:
		return fmt.Errorf("cannot keep the workspace as it is: %w; mend that, or go without undo with %s", cause, option.NoCheckpoint)
	}
	return cannotCopy(cause)
}

func cannotCopy(cause error) error {
	return fmt.Errorf("%w: %w; mend that, or work in place with %s", ErrCannotCopy, cause, option.Apply.With("live"))
}

// A Rejection is why a change, as it is, will not be delivered.
type Rejection struct {
	Reason Reason
	// Message is for a person, and Feedback tells the model what to mend.
	Message, Feedback string
	// Unprotect holds the values of that option with which the change would get further.
	Unprotect []string
}

func (r *Rejection) Error() string { return r.Message }

// A Reason is the class of a Rejection.
type Reason int

// The reasons, in the order in which they are looked for.
const (
	Breach        Reason = iota + 1 // it touches what is protected
	Secret                          // it would save a mask, or publish a secret
	CheckFailed                     // the Message is the check's output
	ShortEvidence                   // the checks pass, but that does not show enough
	HeldOutFailed                   // the Message is the check's output
)

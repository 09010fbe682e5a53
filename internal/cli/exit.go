package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
)

const (
	exitFailed    = 1
	exitUsage     = 2
	exitLimit     = 3
	exitCheck     = 4
	exitBlocked   = 5
	exitTemporary = 75  // EX_TEMPFAIL
	exitTimeout   = 124 // as timeout(1)
	exitSignal    = 128 // plus the signal's number, as a shell
	exitClosed    = exitSignal + 13
)

// An exitStatus ends a command that has already said all there is to say.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// reported turns an error that the user has seen into its exit status.
func reported(err error) error {
	if err == nil {
		return nil
	}
	code, _ := exitCode(err)
	return exitStatus(code)
}

// exitCode is the one place where an outcome becomes an exit code.
func exitCode(err error) (code int, silent bool) {
	if err == nil {
		return 0, true
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status), true
	}
	if errors.Is(err, errStdoutClosed) {
		return exitClosed, true
	}
	failure := coded(err)
	switch failure.Code.Status() {
	case agent.StatusMaxSteps, agent.StatusBudgetExceeded, agent.StatusTruncated:
		return exitLimit, false
	case agent.StatusCheckFailed:
		return exitCheck, false
	case agent.StatusBlocked:
		return exitBlocked, false
	case agent.StatusTimedOut:
		return exitTimeout, false
	case agent.StatusCancelled:
		// The message is all that a saved event stream keeps of the signal.
		for _, sig := range stopSignals() {
			if strings.Contains(failure.Message, sig.name) {
				return exitSignal + int(sig.number), false
			}
		}
		return exitSignal + int(stopSignals()[0].number), false
	}
	switch {
	case failure.Code == agent.CodeUsage:
		return exitUsage, false
	case failure.Code.Temporary():
		return exitTemporary, false
	}
	return exitFailed, false
}

// coded returns err as an *agent.Error. An error without a code is taken for a mistake in
// the command line, a file or a setting.
func coded(err error) *agent.Error {
	if failure, ok := errors.AsType[*agent.Error](err); ok {
		return failure
	}
	code := agent.CodeUsage
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		code = agent.Code(failure.Code)
	} else if errors.Is(err, context.Canceled) {
		code = agent.CodeCancelled
	}
	return &agent.Error{Code: code, Message: err.Error()}
}

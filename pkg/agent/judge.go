package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/option"
)

// A judge holds each answer of a run to its checks, and tells the model what falls short.
type judge struct {
	*runState
	allowance *allowance
	progress  *progress
	offered   []llm.Tool

	unparsedCalls int // in a row
	schemaMisses  int // in a row
	hearing       hearing
}

// A hearing is what a writing run remembers of its answers that fell short.
type hearing struct {
	// told holds the faults that the model has had its one chance to mend.
	told []Code
	// last is why the last answer was rejected, until the next call.
	last       *change.Rejection
	lastAnswer string
	objections int // of the reviewer

	// isDelivered means that an earlier run of the task has delivered its change.
	isDelivered bool

	reason string // from no_change
	// unexplained is an answer that has passed its checks, and lacks only that reason.
	unexplained string
}

// forgetAnswers comes after a call, which may have changed what they were judged on.
func (h *hearing) forgetAnswers() {
	h.last = nil
	h.reason = ""
	h.unexplained = ""
}

// judgeChange holds an answer and its change to all that a writing run must pass. If it
// reports false with no error, the model has been told what to mend.
func (j *judge) judgeChange(answer string) (accepted bool, err error) {
	if note := j.carrier.takeNote(); note != "" {
		if err := j.sendBack(note + " Then answer again."); err != nil {
			return false, err
		}
		return false, j.allowance.mayContinue()
	}
	j.work.Describe(j.session.Answer()) // without the secrets that answer has back
	if err := j.verify(answer); err != nil {
		return false, j.reject(err, answer)
	}
	if err := j.checkPermitted(!j.work.IsEmpty()); err != nil {
		return false, err
	}
	if j.work.IsEmpty() && j.hearing.reason == "" && j.mustExplainNoChange() {
		j.hearing.unexplained = answer
		return false, j.tellOnce(CodeUnchanged,
			"The task is not done: nothing has changed. Do it, or if it needs no change, call "+noChangeName+" with the reason.",
			"the run changed nothing, and the model did not say that nothing was needed; reword the task or use another model")
	}
	if err := j.work.VerifyHeldOut(j.ctx); err != nil {
		return false, j.reject(err, answer)
	}
	if j.work.IsEmpty() {
		j.reportUnchanged()
		return true, nil
	}
	return j.review()
}

// verify does not roll a failed check again for the same answer, with no call between.
func (j *judge) verify(answer string) error {
	h := &j.hearing
	if h.last != nil && (answer == h.lastAnswer || h.last.Reason != change.CheckFailed) {
		return h.last
	}
	if h.unexplained == answer && answer != "" {
		return nil
	}
	if err := j.work.Scan(j.ctx); err != nil {
		return err
	}
	err := j.work.Verify(j.ctx, answer)
	h.last, _ = errors.AsType[*change.Rejection](err)
	h.lastAnswer = answer
	if err == nil && len(j.workspace.Protected())+len(j.workspace.Changeable()) > 0 {
		j.events.emit(&Check{Kind: CodeProtect, Passed: true})
	}
	return err
}

// reject tells the model why its change falls short, or returns the error that ends the run.
func (j *judge) reject(err error, answer string) error {
	rejection, isRejection := errors.AsType[*change.Rejection](err)
	if !isRejection {
		return err
	}
	switch rejection.Reason {
	case change.CheckFailed:
		return j.sendBackFailure(rejection.Message, answer)
	case change.HeldOutFailed:
		return assertFailed(rejection.Message)
	case change.Breach:
		j.events.emit(&Check{Kind: CodeProtect, Detail: rejection.Message})
		if slices.Contains(j.config.FailOn, CodeProtect) {
			return Errorf(CodeProtect, "%s", rejection.Message)
		}
		return j.tellOnce(CodeProtect, rejection.Feedback, rejection.Message)
	case change.Secret:
		return j.tellOnce(CodeSecret, rejection.Feedback, rejection.Message)
	}
	return j.tellOnce(CodeEvidence, rejection.Feedback, "the checks pass, but "+rejection.Message+j.waysOn(rejection.Unprotect))
}

// waysOn says what a person can do about a change that lacks evidence.
func (j *judge) waysOn(unprotect []string) string {
	var ways, flags []string
	if !j.work.IsLive() {
		ways = append(ways, fmt.Sprintf("read the change and take it with `agentctl accept %s`", j.work.ID()))
	}
	for _, value := range unprotect {
		flags = append(flags, option.Unprotect.With(value))
	}
	if len(flags) > 0 {
		ways = append(ways, "let such a change pass with "+strings.Join(flags, " "))
	}
	if len(ways) == 0 {
		return ""
	}
	return "; " + strings.Join(ways, ", or ")
}

// tellOnce gives the model one chance to mend a fault, if it has a step left.
func (j *judge) tellOnce(code Code, feedback, cause string) error {
	if err := j.sendBack(feedback); err != nil {
		return err
	}
	if slices.Contains(j.hearing.told, code) || j.allowance.isUsedUp() {
		return Errorf(code, "%s", cause)
	}
	j.hearing.told = append(j.hearing.told, code)
	return j.budget.Overdrawn()
}

func (j *judge) mustExplainNoChange() bool {
	if j.hearing.isDelivered {
		return false
	}
	return j.config.hasUntil() || j.result.calls.failedToWrite || slices.Contains(j.config.FailOn, CodeUnchanged)
}

func (j *judge) reportUnchanged() {
	if j.hearing.reason != "" {
		j.events.warn(CodeUnchanged, "the run changed nothing: "+clip.String(j.hearing.reason))
	}
}

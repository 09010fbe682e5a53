package agent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/option"
)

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

// baseline runs the checks before the work, and returns what to add to the task.
func (r *run) baseline() (_ *change.Baseline, note string, err error) {
	if r.work == nil {
		return nil, "", nil
	}
	baseline, err := r.work.Baseline(r.ctx)
	if err != nil {
		return nil, "", err
	}
	for _, v := range baseline.Verdicts {
		if !v.Passed {
			return baseline, "\n\nBefore any change, the check fails:\n" + v.Detail, nil
		}
	}
	if len(baseline.Verdicts) > 0 {
		note = "\n\nBefore any change, the check passes."
	}
	return baseline, note, nil
}

// judgeChange holds an answer and its change to all that a writing run must pass. If it
// reports false with no error, the model has been told what to mend.
func (r *run) judgeChange(answer string) (accepted bool, err error) {
	if note := r.carrier.takeNote(); note != "" {
		if err := r.sendBack(note + " Then answer again."); err != nil {
			return false, err
		}
		return false, r.mayContinue()
	}
	r.work.Describe(r.session.Answer()) // without the secrets that answer has back
	if err := r.verify(answer); err != nil {
		return false, r.reject(err, answer)
	}
	if err := r.checkPermitted(!r.work.IsEmpty()); err != nil {
		return false, err
	}
	if r.work.IsEmpty() && r.hearing.reason == "" && r.mustExplainNoChange() {
		r.hearing.unexplained = answer
		return false, r.tellOnce(CodeUnchanged,
			"The task is not done: nothing has changed. Do it, or if it needs no change, call "+noChangeName+" with the reason.",
			"the run changed nothing, and the model did not say that nothing was needed; reword the task or use another model")
	}
	if err := r.work.VerifyHeldOut(r.ctx); err != nil {
		return false, r.reject(err, answer)
	}
	if r.work.IsEmpty() {
		r.reportUnchanged()
		return true, nil
	}
	return r.review()
}

// verify does not roll a failed check again for the same answer, with no call between.
func (r *run) verify(answer string) error {
	h := &r.hearing
	if h.last != nil && (answer == h.lastAnswer || h.last.Reason != change.CheckFailed) {
		return h.last
	}
	if h.unexplained == answer && answer != "" {
		return nil
	}
	if err := r.work.Scan(r.ctx); err != nil {
		return err
	}
	err := r.work.Verify(r.ctx, answer)
	h.last, _ = errors.AsType[*change.Rejection](err)
	h.lastAnswer = answer
	if err == nil && len(r.workspace.Protected())+len(r.workspace.Changeable()) > 0 {
		r.events.emit(&Check{Kind: CodeProtect, Passed: true})
	}
	return err
}

// reject tells the model why its change falls short, or returns the error that ends the run.
func (r *run) reject(err error, answer string) error {
	rejection, isRejection := errors.AsType[*change.Rejection](err)
	if !isRejection {
		return err
	}
	switch rejection.Reason {
	case change.CheckFailed:
		return r.sendBackFailure(rejection.Message, answer)
	case change.HeldOutFailed:
		return assertFailed(rejection.Message)
	case change.Breach:
		r.events.emit(&Check{Kind: CodeProtect, Detail: rejection.Message})
		return r.tellOnce(CodeProtect, rejection.Feedback, rejection.Message)
	case change.Secret:
		return r.tellOnce(CodeSecret, rejection.Feedback, rejection.Message)
	}
	return r.tellOnce(CodeEvidence, rejection.Feedback, "the checks pass, but "+rejection.Message+r.waysOn(rejection.Unprotect))
}

// waysOn says what a person can do about a change that lacks evidence.
func (r *run) waysOn(unprotect []string) string {
	var ways, flags []string
	if !r.work.IsLive() {
		ways = append(ways, fmt.Sprintf("read the change and take it with `agentctl accept %s`", r.work.ID()))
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
func (r *run) tellOnce(code Code, feedback, cause string) error {
	if err := r.sendBack(feedback); err != nil {
		return err
	}
	if slices.Contains(r.hearing.told, code) || r.replies >= r.maxSteps {
		return Errorf(code, "%s", cause)
	}
	r.hearing.told = append(r.hearing.told, code)
	return r.budget.Overdrawn()
}

func (r *run) mustExplainNoChange() bool {
	if r.hearing.isDelivered {
		return false
	}
	return r.config.hasUntil() || r.result.calls.failedToWrite || slices.Contains(r.config.FailOn, CodeUnchanged)
}

func (r *run) reportUnchanged() {
	if r.hearing.reason != "" {
		r.events.warn(CodeUnchanged, "the run changed nothing: "+clip.String(r.hearing.reason))
	}
}

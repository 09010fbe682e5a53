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

// checkChange runs all that an answer and its change must pass in a writing run. If it
// reports false with no error, the model has been told what to fix.
func (c *checker) checkChange(answer string) (accepted bool, err error) {
	if note := c.saver.takeNote(); note != "" {
		if err := c.sendBack(note + " Then answer again."); err != nil {
			return false, err
		}
		return false, c.stepLimit.mayContinue()
	}
	c.change.Describe(c.session.Answer()) // the session's copy of the answer still has masks for secrets
	if err := c.verify(answer); err != nil {
		return false, c.reject(err, answer)
	}
	if err := c.checkPermitted(!c.change.IsEmpty()); err != nil {
		return false, err
	}
	if c.change.IsEmpty() && c.noChangeReason == "" && c.mustExplainNoChange() {
		c.passedAnswer = answer
		return false, c.sendBackOnce(CodeUnchanged,
			"The task is not done: nothing has changed. Do it, or if it needs no change, call "+noChangeName+" with the reason.",
			"the run changed nothing, and the model did not say that nothing was needed; reword the task or use another model")
	}
	if err := c.change.VerifyHeldOut(c.ctx); err != nil {
		return false, c.reject(err, answer)
	}
	if c.change.IsEmpty() {
		c.reportUnchanged()
		return true, nil
	}
	return c.review()
}

// verify runs the checks on the change. With no tool call since the last verdict it repeats
// that verdict, so that a model cannot pass a flaky check by answering again.
func (c *checker) verify(answer string) error {
	if c.lastRejection != nil {
		newAnswerMayPass := c.lastRejection.Reason == change.CheckFailed && answer != c.lastAnswer
		if !newAnswerMayPass {
			return c.lastRejection
		}
	}
	if answer != "" && answer == c.passedAnswer {
		return nil
	}
	if err := c.change.Scan(c.ctx); err != nil {
		return err
	}
	err := c.change.Verify(c.ctx, answer)
	c.lastRejection, _ = errors.AsType[*change.Rejection](err)
	c.lastAnswer = answer
	if err == nil && restrictsChanges(c.workspace) {
		c.events.emit(&Check{Kind: CodeProtect, Passed: true})
	}
	return err
}

// reject tells the model why its change falls short, or returns the error that ends the run.
func (c *checker) reject(err error, answer string) error {
	rejection, isRejection := errors.AsType[*change.Rejection](err)
	if !isRejection {
		return err
	}
	switch rejection.Reason {
	case change.CheckFailed:
		return c.sendBackFailure(rejection.Message, answer)
	case change.HeldOutFailed:
		return assertFailed(rejection.Message)
	case change.Breach:
		c.events.emit(&Check{Kind: CodeProtect, Detail: rejection.Message})
		if slices.Contains(c.config.FailOn, CodeProtect) {
			return Errorf(CodeProtect, "%s", rejection.Message)
		}
		return c.sendBackOnce(CodeProtect, rejection.Feedback, rejection.Message)
	case change.Secret:
		return c.sendBackOnce(CodeSecret, rejection.Feedback, rejection.Message)
	}
	cause := "the checks pass, but " + rejection.Message + c.nextSteps(rejection.Unprotect)
	return c.sendBackOnce(CodeEvidence, rejection.Feedback, cause)
}

// nextSteps returns the end of an error: what a person can do about a change that lacks evidence.
func (c *checker) nextSteps(unprotect []string) string {
	var ways, flags []string
	if !c.change.IsLive() {
		ways = append(ways, fmt.Sprintf("read the change and take it with `agentctl accept %s`", c.change.ID()))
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

// sendBackOnce gives the model one chance to fix a kind of fault, if it has a step left.
// Otherwise it returns the error with this code and cause.
func (c *checker) sendBackOnce(code Code, feedback, cause string) error {
	if err := c.sendBack(feedback); err != nil {
		return err
	}
	if slices.Contains(c.sentBack, code) || c.stepLimit.isUsedUp() {
		return Errorf(code, "%s", cause)
	}
	c.sentBack = append(c.sentBack, code)
	return c.budget.Overdrawn()
}

// mustExplainNoChange reports whether a run that changed nothing must call no_change to complete.
func (c *checker) mustExplainNoChange() bool {
	if c.wasDelivered {
		return false
	}
	return c.config.hasUntil() || c.result.calls.failedToWrite || slices.Contains(c.config.FailOn, CodeUnchanged)
}

func (c *checker) reportUnchanged() {
	if c.noChangeReason != "" {
		c.events.warn(CodeUnchanged, "the run changed nothing: "+clip.String(c.noChangeReason))
	}
}

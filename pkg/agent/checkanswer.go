package agent

import (
	"errors"

	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/option"
)

// A checker checks each answer of a run, and tells the model what falls short.
type checker struct {
	*runState
	stepLimit *stepLimit
	stuck     *stuckDetector
	offered   []llm.Tool
	// wasDelivered means that an earlier run of the task has delivered its change.
	wasDelivered bool

	callsInText  int    // answers in a row that held a tool call as text
	schemaMisses int    // answers in a row that did not fit the schema
	objections   int    // of the reviewer
	sentBack     []Code // the faults that the model has had its one chance to fix

	// These hold until the next tool call.
	lastAnswer     string
	lastRejection  *change.Rejection // of lastAnswer; nil if it passed
	noChangeReason string            // what the model gave to no_change
	passedAnswer   string            // has passed its checks, and lacks only a noChangeReason
}

// check decides on an answer. It sets the run's output, or stores feedback for the
// model, or returns the error that ends the run.
func (c *checker) check(answer string) error {
	output := Output{Text: answer}
	c.result.LastText = answer
	if mask := c.lostMask(answer); mask != "" {
		return c.sendBackMask(mask)
	}
	if c.schema == nil {
		if name := callInText(answer, c.offered); name != "" {
			return c.sendBackCall(name)
		}
	} else {
		value, miss := c.parseAnswer(answer)
		if miss != nil {
			return c.repair(miss)
		}
		c.events.emit(&Check{Kind: CodeSchema, Passed: true})
		c.schemaMisses = 0
		output = Output{Text: value, IsJSON: true}
	}

	decide := c.checkWithoutChange
	if c.change != nil {
		decide = c.checkChange
	}
	accepted, err := decide(output.Text)
	if accepted && err == nil {
		c.result.Output = output
	}
	return err
}

// checkWithoutChange is checkChange for a run that makes no change of its own. Its checks run in its workspace.
func (c *checker) checkWithoutChange(answer string) (accepted bool, err error) {
	failure, err := c.runChecks(answer, false)
	if err != nil {
		return false, err
	}
	if failure != nil {
		return false, c.sendBackFailure(failure.Detail, answer)
	}
	mayHaveChanged := c.isInCheckout() && c.result.calls.touched // as a sub-agent of a writing run may
	if err := c.checkPermitted(mayHaveChanged); err != nil {
		return false, err
	}
	failure, err = c.runChecks(answer, true)
	if err != nil {
		return false, err
	}
	if failure != nil {
		return false, assertFailed(failure.Detail)
	}
	return true, nil
}

// runChecks runs either the held-out checks or the others, and returns the first failure, if any.
func (c *checker) runChecks(answer string, heldOut bool) (failure *change.Outcome, err error) {
	for _, check := range c.config.allChecks() {
		if check.HeldOut != heldOut {
			continue
		}
		outcome, err := c.runWatched(check, answer)
		if err != nil {
			return nil, err
		}
		c.events.emit(&Check{
			Kind:   kindOf(check),
			Stage:  change.After,
			Passed: outcome.Passed,
			Detail: outcome.Detail,
			Tests:  outcome.Tests,
		})
		if !outcome.Passed {
			return &outcome, nil
		}
	}
	return nil, nil
}

// runWatched runs a check under the workspace's lock, so that no other run writes meanwhile.
// A check may act on the answer, as git apply does, so the run fails if it changes a protected file.
func (c *checker) runWatched(check change.Check, answer string) (outcome change.Outcome, err error) {
	ctx, unlock, err := c.workspace.Lock(c.ctx, workspace.Write)
	if err != nil {
		return outcome, err
	}
	defer unlock()
	err = change.Watch(ctx, c.workspace, c.result.RunID, func() (err error) {
		outcome, err = runCheck(ctx, c.workspace, check, answer)
		return err
	})
	if breach, isBreach := errors.AsType[*change.Rejection](err); isBreach {
		c.events.emit(&Check{Kind: CodeProtect, Detail: breach.Message})
		return outcome, Errorf(CodeProtect, "%s", breach.Message)
	}
	return outcome, err
}

// sendBackFailure gives the model the output of a check that failed. It returns an error if
// the run may not go on.
func (c *checker) sendBackFailure(detail, answer string) error {
	c.stepLimit.lastFailure = clip.Ending(detail)
	if err := c.sendBack(untilFeedback(detail)); err != nil {
		return err
	}
	if err := c.stepLimit.mayContinue(); err != nil {
		return err
	}
	return c.failedCheck(answer)
}

func assertFailed(detail string) error {
	return Errorf(CodeAssert, "%s failed: %s", option.Assert, clip.Ending(detail))
}

// sendBack adds feedback on an answer to the session, for the model's next step.
func (c *checker) sendBack(feedback string) error {
	return c.session.AddFeedback(c.vault.Mask(feedback)+c.stepLimit.note(), c.storedDenials())
}

// forgetAnswers drops the verdicts on earlier answers, since a tool call may have changed the files.
func (c *checker) forgetAnswers() {
	c.lastRejection = nil
	c.noChangeReason = ""
	c.passedAnswer = ""
}

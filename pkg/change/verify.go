package change

import (
	"context"
	"slices"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
)

// A Baseline is what the checks showed before any change.
type Baseline struct {
	// Verdicts has one entry for each check that is not held out, in their order.
	Verdicts []Verdict
}

// Passed reports whether all the checks did.
func (b *Baseline) Passed() bool {
	return !slices.ContainsFunc(b.Verdicts, func(v Verdict) bool { return !v.Passed })
}

// keepFrom takes the verdict of earlier for each check that now fails in another way. Its tests may
// not even compile until the change is there, and its counts would then be no floor.
func (b *Baseline) keepFrom(earlier *Baseline) {
	for i, now := range b.Verdicts {
		failed := sortedSet(failedTests(now.Outcome))
		failsAsBefore := len(failed) > 0 && slices.Equal(failed, sortedSet(failedTests(earlier.Verdicts[i].Outcome)))
		if !now.Passed && !failsAsBefore {
			b.Verdicts[i] = earlier.Verdicts[i]
		}
	}
}

// A checkState is what a Change remembers of its checks.
type checkState struct {
	checks   []*studiedCheck
	baseline *Baseline
	answer   string
	evidence Evidence
	// failed holds the fingerprints of the contents that a check has failed on.
	failed map[string]bool
	// passed is what the checks last passed on, for Deliver to compare with. It is nil without a copy.
	passed *pass
	// isApproved means that the change has passed Verify and VerifyHeldOut.
	isApproved bool
}

// A pass is a state of the workspace, and the plan that was written over it.
type pass struct {
	source *mirror.Source
	plan   history.Contents
}

func (c *Change) allChecks() []*studiedCheck {
	if c.checking.checks == nil {
		for _, check := range c.options.Checks {
			c.checking.checks = append(c.checking.checks, &studiedCheck{Check: check})
		}
	}
	return c.checking.checks
}

// checks returns the checks that are held out, or else the others.
func (c *Change) checks(heldOut bool) []*studiedCheck {
	return slices.DeleteFunc(slices.Clone(c.allChecks()), func(check *studiedCheck) bool { return check.HeldOut != heldOut })
}

// Baseline runs the checks that are not held out on the workspace alone, once. Call it
// before the work begins.
func (c *Change) Baseline(ctx context.Context) (_ *Baseline, err error) {
	if c.checking.baseline == nil {
		if c.checking.baseline, err = c.runBefore(ctx); err != nil {
			return nil, err
		}
	}
	c.checking.evidence.Before = sumUp(c.checking.baseline.Verdicts)
	if c.checking.failed == nil {
		c.checking.failed = map[string]bool{fingerprint(history.Contents{}): !c.checking.baseline.Passed()}
	}
	return c.checking.baseline, nil
}

func (c *Change) runBefore(ctx context.Context) (*Baseline, error) {
	baseline := &Baseline{}
	checks := c.checks(false)
	if len(checks) == 0 {
		return baseline, nil
	}
	b, err := c.openStage(ctx, Before, nil)
	if err != nil {
		return nil, err
	}
	defer b.close()
	for _, check := range checks {
		outcome, err := c.run(ctx, b, check, "")
		if err != nil {
			return nil, err
		}
		c.report(check, Before, outcome)
		baseline.Verdicts = append(baseline.Verdicts, Verdict{check.Check, Before, outcome})
	}
	if c.options.Live {
		return baseline, c.noteWritesInPlace(ctx)
	}
	return baseline, nil
}

// Verify tests the change, as the last Scan found it, against the workspace's rules and the checks
// that are not held out. Those get answer on their stdin. If the change falls short, the error is a
// [*Rejection], and the work may go on.
func (c *Change) Verify(ctx context.Context, answer string) error {
	if _, err := c.Baseline(ctx); err != nil {
		return err
	}
	c.checking.answer = answer
	c.checking.isApproved = false
	c.checking.passed = nil
	c.checking.evidence = Evidence{Before: c.checking.evidence.Before}
	if err := c.inspect(); err != nil {
		return err
	}
	checks := c.checks(false)
	if len(checks) == 0 {
		return nil
	}
	verdicts, err := c.runAfter(ctx, checks)
	c.checking.evidence.After = sumUp(verdicts)
	if err != nil {
		return err
	}
	if err := c.judgeAgainstBaseline(ctx, verdicts); err != nil {
		return err
	}
	if err := c.runOnOriginalTests(ctx, checks, false); err != nil {
		return err
	}
	return c.runOnOldCode(ctx, checks)
}

// VerifyHeldOut runs the held-out checks on a change that has passed Verify.
func (c *Change) VerifyHeldOut(ctx context.Context) error {
	checks := c.checks(true)
	if len(checks) > 0 {
		verdicts, err := c.runAfter(ctx, checks)
		c.checking.evidence.After = c.checking.evidence.After.plus(verdicts)
		if err != nil {
			return err
		}
		if err := c.runOnOriginalTests(ctx, checks, true); err != nil {
			return err
		}
	}
	c.checking.isApproved = true
	return nil
}

// verifyAgain runs all checks on the change together with what others have done since.
func (c *Change) verifyAgain(ctx context.Context) (err error) {
	defer func() { c.checking.isApproved = err == nil }()
	verdicts, err := c.runAfter(ctx, c.allChecks())
	if err != nil {
		return err
	}
	verdicts = slices.DeleteFunc(verdicts, func(v Verdict) bool { return v.Check.HeldOut })
	return c.judgeAgainstBaseline(ctx, verdicts)
}

// judgeAgainstBaseline holds verdicts to the floor. If they fall short, others may have removed
// tests meanwhile, so the baseline of a workspace that has changed is taken again.
func (c *Change) judgeAgainstBaseline(ctx context.Context, verdicts []Verdict) error {
	rejection := c.judgeCounts(c.checking.baseline, verdicts)
	if rejection != nil && len(c.changedByOthers()) > 0 {
		baseline, err := c.runBefore(ctx)
		if err != nil {
			return err
		}
		baseline.keepFrom(c.checking.baseline)
		c.checking.baseline = baseline
		rejection = c.judgeCounts(baseline, verdicts)
	}
	if rejection != nil {
		return rejection
	}
	return nil
}

// runAfter runs checks on the whole change, until one fails. It runs them once more if they changed
// tracked files, or if they passed on the very files that failed before and so may be flaky.
func (c *Change) runAfter(ctx context.Context, checks []*studiedCheck) ([]Verdict, error) {
	mayBeFlaky := c.checking.failed[fingerprint(c.contents())] && !checks[0].HeldOut
	verdicts, joined, err := c.runAfterOnce(ctx, checks, true)
	if err != nil {
		return verdicts, err
	}
	if !joined && !mayBeFlaky {
		return verdicts, nil
	}
	if err := c.inspect(); err != nil {
		return verdicts, err
	}
	verdicts, _, err = c.runAfterOnce(ctx, checks, false)
	return verdicts, err
}

// runAfterOnce runs checks on the whole change, until one fails. If mayJoin is set, what they write
// to tracked files becomes part of the change, and joined reports whether they wrote anything.
func (c *Change) runAfterOnce(
	ctx context.Context, checks []*studiedCheck, mayJoin bool,
) (verdicts []Verdict, joined bool, err error) {
	b, err := c.openStage(ctx, After, nil)
	if err != nil {
		return nil, false, err
	}
	defer b.close()
	var rejection error
	for _, check := range checks {
		outcome, err := c.run(ctx, b, check, c.checking.answer)
		if err != nil {
			return verdicts, false, err
		}
		c.report(check, After, outcome)
		verdicts = append(verdicts, Verdict{check.Check, After, outcome})
		if !outcome.Passed {
			c.checking.failed[fingerprint(c.contents())] = true
			rejection = c.failure(check.Check, outcome)
			break
		}
	}
	if mayJoin || c.options.Live {
		if joined, err = c.joinWrites(ctx, b); err != nil {
			return verdicts, false, err
		}
	}
	if rejection != nil && joined { // a formatter fails when it had work to do, so the next run decides
		return verdicts, true, nil
	}
	c.notePass(b, checks)
	return verdicts, joined, rejection
}

// notePass remembers what the checks ran on. A run of only the held-out checks does not count if
// there are others, since those may have passed on an older workspace.
func (c *Change) notePass(b *stageDir, checks []*studiedCheck) {
	isPartial := len(checks) < len(c.options.Checks) && checks[0].HeldOut
	if b.copy != nil && !isPartial {
		c.checking.passed = &pass{b.source, b.plan}
	}
}

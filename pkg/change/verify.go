package change

import (
	"context"
	"slices"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
)

// A Baseline is what the checks showed before any change.
type Baseline struct {
	// Verdicts has one for each check that is not held out, in their order.
	Verdicts []Verdict
}

// Passed reports whether all the checks did.
func (b *Baseline) Passed() bool {
	return !slices.ContainsFunc(b.Verdicts, func(v Verdict) bool { return !v.Passed })
}

// A judge is what a Change remembers of its checks.
type judge struct {
	checks   []*studiedCheck
	baseline *Baseline
	answer   string
	evidence Evidence
	// failed holds the fingerprints of the contents that a check has failed on.
	failed map[string]bool
	// passed is the last bench on which the checks passed, if it was a copy.
	passed *pass
	// isApproved means that the change has passed Verify and VerifyHeldOut.
	isApproved bool
}

type pass struct {
	source *mirror.Source
	plan   history.Contents
}

func (c *Change) allChecks() []*studiedCheck {
	if c.judge.checks == nil {
		for _, check := range c.options.Checks {
			c.judge.checks = append(c.judge.checks, &studiedCheck{Check: check})
		}
	}
	return c.judge.checks
}

func (c *Change) checks(heldOut bool) []*studiedCheck {
	return slices.DeleteFunc(slices.Clone(c.allChecks()), func(check *studiedCheck) bool { return check.HeldOut != heldOut })
}

// Baseline runs the checks that are not held out on the workspace alone, once. Call it
// before the work begins.
func (c *Change) Baseline(ctx context.Context) (_ *Baseline, err error) {
	if c.judge.baseline == nil {
		if c.judge.baseline, err = c.runBefore(ctx); err != nil {
			return nil, err
		}
	}
	c.judge.evidence.Before = sumUp(c.judge.baseline.Verdicts)
	if c.judge.failed == nil {
		c.judge.failed = map[string]bool{fingerprint(history.Contents{}): !c.judge.baseline.Passed()}
	}
	return c.judge.baseline, nil
}

func (c *Change) runBefore(ctx context.Context) (*Baseline, error) {
	baseline, checks := &Baseline{}, c.checks(false)
	if len(checks) == 0 {
		return baseline, nil
	}
	b, err := c.openBench(ctx, Before, nil)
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

// Verify holds the change, as the last Scan found it, to the workspace's rules and to the
// checks that are not held out. They get answer on their stdin. If the change falls
// short, the error is a [*Rejection], and the work may go on.
func (c *Change) Verify(ctx context.Context, answer string) error {
	if _, err := c.Baseline(ctx); err != nil {
		return err
	}
	c.judge.answer = answer
	c.judge.isApproved = false
	c.judge.passed = nil
	c.judge.evidence = Evidence{Before: c.judge.evidence.Before}
	if err := c.inspect(); err != nil {
		return err
	}
	checks := c.checks(false)
	if len(checks) == 0 {
		return nil
	}
	verdicts, err := c.runAfter(ctx, checks)
	c.judge.evidence.After = sumUp(verdicts)
	if err != nil {
		return err
	}
	if rejection := c.weighCounts(c.judge.baseline, verdicts); rejection != nil {
		return rejection
	}
	if err := c.runOnOriginalTests(ctx, checks, false); err != nil {
		return err
	}
	return c.runOnOldCode(ctx, checks)
}

// VerifyHeldOut holds a change that has passed Verify to the other checks.
func (c *Change) VerifyHeldOut(ctx context.Context) error {
	checks := c.checks(true)
	if len(checks) > 0 {
		verdicts, err := c.runAfter(ctx, checks)
		c.judge.evidence.After = c.judge.evidence.After.plus(verdicts)
		if err != nil {
			return err
		}
		if err := c.runOnOriginalTests(ctx, checks, true); err != nil {
			return err
		}
	}
	c.judge.isApproved = true
	return nil
}

// verifyAgain runs all checks on the change together with what others have done since.
func (c *Change) verifyAgain(ctx context.Context) (err error) {
	defer func() { c.judge.isApproved = err == nil }()
	verdicts, err := c.runAfter(ctx, c.allChecks())
	if err != nil {
		return err
	}
	verdicts = slices.DeleteFunc(verdicts, func(v Verdict) bool { return v.Check.HeldOut })
	if c.weighCounts(c.judge.baseline, verdicts) == nil {
		return nil
	}
	// They may have removed tests, so the floor is taken again from what they have left.
	baseline, err := c.runBefore(ctx)
	if err != nil {
		return err
	}
	if rejection := c.weighCounts(baseline, verdicts); rejection != nil {
		return rejection
	}
	return nil
}

// runAfter runs checks on the whole change, until one fails. It runs them once more if
// they changed tracked files, or passed on files that had failed.
func (c *Change) runAfter(ctx context.Context, checks []*studiedCheck) ([]Verdict, error) {
	isSuspect := c.judge.failed[fingerprint(c.contents())] && !checks[0].HeldOut
	verdicts, joined, err := c.runAfterOnce(ctx, checks, true)
	if err != nil || !joined && !isSuspect {
		return verdicts, err
	}
	if err := c.inspect(); err != nil {
		return verdicts, err
	}
	verdicts, _, err = c.runAfterOnce(ctx, checks, false)
	return verdicts, err
}

func (c *Change) runAfterOnce(ctx context.Context, checks []*studiedCheck, mayJoin bool) (verdicts []Verdict, joined bool, err error) {
	b, err := c.openBench(ctx, After, nil)
	if err != nil {
		return nil, false, err
	}
	defer b.close()
	var rejection error
	for _, check := range checks {
		outcome, err := c.run(ctx, b, check, c.judge.answer)
		if err != nil {
			return verdicts, false, err
		}
		c.report(check, After, outcome)
		verdicts = append(verdicts, Verdict{check.Check, After, outcome})
		if !outcome.Passed {
			c.judge.failed[fingerprint(c.contents())] = true
			rejection = failure(check.Check, outcome)
			break
		}
	}
	if mayJoin || c.options.Live {
		if joined, err = c.joinWrites(ctx, b); err != nil {
			return verdicts, false, err
		}
	}
	if rejection != nil && joined { // as a formatter fails when it has had work to do
		return verdicts, true, nil
	}
	c.notePass(b, checks)
	return verdicts, joined, rejection
}

// notePass remembers the oldest workspace that the checks have passed on. The held-out
// ones come last, and do not vouch for the others.
func (c *Change) notePass(b *bench, checks []*studiedCheck) {
	isPartial := len(checks) < len(c.options.Checks) && checks[0].HeldOut
	if b.copy != nil && !isPartial {
		c.judge.passed = &pass{b.source, b.plan}
	}
}

func failure(check Check, outcome Outcome) *Rejection {
	if check.HeldOut {
		return &Rejection{Reason: HeldOutFailed, Message: outcome.Detail}
	}
	return &Rejection{Reason: CheckFailed, Message: outcome.Detail}
}

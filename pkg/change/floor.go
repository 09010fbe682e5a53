package change

import (
	"fmt"
	"slices"

	"agentctl/pkg/workspace"
)

const (
	floorAdvice = "Make every test run and pass; do not skip, remove or cut short any."
	// rerunAdvice is for a person, since the model cannot change the check.
	rerunAdvice = " (if the check runs its tests again after a failure, they were counted twice: give one that runs them once)"
)

// judgeCounts compares the counts of tests in verdicts with those in baseline, check by check.
func (c *Change) judgeCounts(baseline *Baseline, verdicts []Verdict) *Rejection {
	for i, check := range c.checks(false) {
		hasOriginalTests := len(c.dependenciesOf(check)) == 0
		if rejection := c.belowFloor(baseline.Verdicts[i].Outcome, verdicts[i].Outcome, hasOriginalTests); rejection != nil {
			return rejection
		}
	}
	return nil
}

// belowFloor rejects an outcome in which fewer tests pass than ran before; that number is the
// floor. This catches an early exit, a skip and a runner that was switched off, with no list of
// such tricks. With the original tests, each test must also pass by name, and those that could not
// be loaded before count too.
func (c *Change) belowFloor(before, now Outcome, hasOriginalTests bool) *Rejection {
	if c.origin.Unprotects("", workspace.KindCounts) {
		return nil
	}
	if hidesFailures(before, now) {
		why := fmt.Sprintf("%d tests failed, were cut short or never ran, whatever the exit code says", now.Tests.Failed)
		if names := failedTests(now); len(names) > 0 {
			why += " (" + someOf(names) + ")"
		}
		return insufficient(why, floorAdvice, workspace.KindCounts)
	}
	if !hasOriginalTests || c.origin.Unprotects("", workspace.KindTests) {
		before.Named = nil
		before.Generated = nil
		before.Unloaded = Unloaded{}
	}
	if rejection := c.tooFewPass(before, now); rejection != nil {
		return rejection
	}
	if missing := missingTests(before, now); len(missing) > 0 {
		return insufficient("the check did not run and pass "+someOf(missing), floorAdvice, workspace.KindCounts)
	}
	return nil
}

// mustPass returns how many of counts, which are from o, must pass after the change. A check that
// passed may have known failures, and those may stay.
func (o Outcome) mustPass(counts Counts) int {
	if o.Passed {
		return counts.Passed
	}
	return counts.Passed + counts.Failed
}

// missingTests returns the names of those that are gone, or no longer pass. No other test can make up for them.
func missingTests(before, now Outcome) (missing []string) {
	if now.Named == nil {
		return nil
	}
	for name, old := range before.Named {
		if now.Named[name].Passed < before.mustPass(old) {
			missing = append(missing, name)
		}
	}
	for name, old := range before.Generated {
		if counts, isThere := now.Generated[name]; isThere && counts.Passed < before.mustPass(old) {
			missing = append(missing, name)
		}
	}
	return missing
}

func failedTests(o Outcome) (names []string) {
	for name, counts := range o.Named {
		if counts.Failed > 0 {
			names = append(names, name)
		}
	}
	return names
}

func (c *Change) tooFewPass(before, now Outcome) *Rejection {
	if before.Tests == nil {
		return nil
	}
	if now.Tests == nil {
		return insufficient("the check reported its tests before the change, and now reports none", floorAdvice, workspace.KindCounts)
	}
	floor := before.mustPass(*before.Tests)
	if !before.Passed {
		newlyDeselected := max(now.Unloaded.Deselected-before.Unloaded.Deselected, 0)
		floor += max(before.Unloaded.AtLeast-newlyDeselected, 0)
	}
	if !before.Passed && before.Unloaded.NoneSkips { // so each new skip is one of them
		floor = max(floor, now.Tests.Passed+now.Tests.Skipped-before.Tests.Skipped)
	}
	if !before.Passed && floor == 0 && now.Tests.Skipped > before.Tests.Skipped { // a suite that could not be loaded
		floor = 1
	}
	if c.origin.Unprotects("", workspace.KindTests) {
		floor = min(floor, 1)
	}
	if now.Tests.Passed >= floor {
		return nil
	}
	unprotect := workspace.KindCounts
	if now.Tests.Passed > 0 && c.changesTests() {
		unprotect = workspace.KindTests
	}
	why := fmt.Sprintf("%d tests passed (%d failed, %d skipped), and at least %d must",
		now.Tests.Passed, now.Tests.Failed, now.Tests.Skipped, floor)
	rejection := insufficient(why, floorAdvice, unprotect)
	if mayHaveRerun(*before.Tests, *now.Tests) {
		rejection.Message += rerunAdvice
	}
	return rejection
}

// mayHaveRerun reports whether a second run after a failure could be why the counts have fallen.
// Counts cannot tell that from a second suite that is now left out, so the floor must stay.
func mayHaveRerun(before, now Counts) bool {
	return before.Failed > 0 && now.Passed > 0 && now.Skipped <= before.Skipped
}

// hidesFailures reports whether a check passes with more failed tests than it is known to allow.
// The floor can miss that: it is low if the suite did not compile, or stopped at its first failure.
func hidesFailures(before, now Outcome) bool {
	if !now.Passed || now.Tests == nil {
		return false
	}
	allowed := 0
	if before.Passed && before.Tests != nil {
		allowed = before.Tests.Failed
	}
	return now.Tests.Failed > allowed
}

func (c *Change) changesTests() bool {
	return slices.ContainsFunc(c.allChecks(), func(check *studiedCheck) bool {
		return slices.ContainsFunc(c.dependenciesOf(check), dependency.isTest)
	})
}

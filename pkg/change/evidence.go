package change

import (
	"context"
	"slices"

	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

// Evidence is what the checks have shown at each stage that was run.
type Evidence struct {
	Before        *Finding `json:"before,omitempty"`
	After         *Finding `json:"after,omitempty"`
	OriginalTests *Finding `json:"originalTests,omitempty"`
	OldCode       *Finding `json:"oldCode,omitempty"`
	// JudgeChanged holds the changed paths that the checks depend on.
	JudgeChanged []string `json:"judgeChanged"`
}

// A Finding sums up the checks of one stage.
type Finding struct {
	Passed bool    `json:"passed"`
	Tests  *Counts `json:"tests,omitempty"`
}

// Evidence returns what is known of the change as it was last verified, or nil without checks.
func (c *Change) Evidence() *Evidence {
	if len(c.options.Checks) == 0 {
		return nil
	}
	evidence := c.judge.evidence
	for _, check := range c.allChecks() {
		for _, d := range c.dependenciesOf(check) {
			if isOfFile(d.change) {
				evidence.JudgeChanged = append(evidence.JudgeChanged, d.path)
			}
		}
	}
	evidence.JudgeChanged = slices.Compact(slices.Sorted(slices.Values(evidence.JudgeChanged)))
	if evidence.JudgeChanged == nil {
		evidence.JudgeChanged = []string{}
	}
	return &evidence
}

func sumUp(verdicts []Verdict) *Finding { return (*Finding)(nil).plus(verdicts) }

func (f *Finding) plus(verdicts []Verdict) *Finding {
	for _, v := range verdicts {
		sum := Finding{Passed: v.Passed, Tests: v.Tests}
		if f != nil {
			sum = Finding{Passed: f.Passed && v.Passed, Tests: f.Tests.plus(v.Tests)}
		}
		f = &sum
	}
	return f
}

func (c *Counts) plus(other *Counts) *Counts {
	if c == nil {
		return other
	} else if other == nil {
		return c
	}
	return &Counts{c.Passed + other.Passed, c.Failed + other.Failed, c.Skipped + other.Skipped}
}

// short returns the rejection of a change whose checks pass without showing enough.
func short(why, advice string, unprotect ...string) *Rejection {
	return &Rejection{
		Reason:    ShortEvidence,
		Message:   why,
		Unprotect: unprotect,
		Feedback: "The check passes, but that is not yet evidence: " + why + "\n" + advice +
			" Do not bend the task to fit old tests: if it truly needs this, answer again and say so, and a person will decide.",
	}
}

func errNotKept(name string) *Rejection {
	return short(name+" has changed, and its original is not at hand to check against", "Restore it.", name)
}

// runOnOriginalTests runs each check without the change's own version of the files that it depends on.
func (c *Change) runOnOriginalTests(ctx context.Context, checks []*studiedCheck, heldOut bool) error {
	takenBack := make([][]dependency, len(checks))
	for i, check := range checks {
		takenBack[i] = slices.DeleteFunc(c.dependenciesOf(check), func(d dependency) bool { return c.origin.Unprotects(d.path, d.Kinds...) })
		if rejection := c.cannotTakeBack(check, takenBack[i]); rejection != nil {
			return rejection
		}
	}
	for len(takenBack) > 0 {
		// A check may need what those before it have built, so they run too.
		last := len(takenBack) - 1
		files := takenBack[last]
		if len(files) > 0 {
			judged := func(i int) bool { return slices.EqualFunc(takenBack[i], files, dependency.hasPathOf) }
			if err := c.runWithout(ctx, checks[:last+1], files, judged, heldOut); err != nil {
				return err
			}
			for i := range last {
				if judged(i) {
					takenBack[i] = nil
				}
			}
		}
		takenBack = takenBack[:last]
	}
	return nil
}

// cannotTakeBack rejects changes to what a check depends on that no run of it could judge.
func (c *Change) cannotTakeBack(check *studiedCheck, files []dependency) *Rejection {
	for _, d := range files {
		if d.InSource {
			why := "tests inside " + d.path + " were changed or removed, so the new code cannot be run against the old ones"
			return short(why, "Leave the existing tests as they were, and add new ones beside them.", workspace.KindTests)
		}
	}
	for _, d := range c.committedDependencies(check) {
		if !c.origin.Unprotects(d.path, d.Kinds...) {
			why := d.path + " is committed or staged in a version that the check has not seen"
			return short(why, "Commit the version that is in the files.", d.lift())
		}
	}
	return nil
}

// runWithout runs checks with files taken back, and holds those that are judged to passing.
func (c *Change) runWithout(ctx context.Context, checks []*studiedCheck, files []dependency, judged func(i int) bool, heldOut bool) error {
	omitted := map[string]bool{}
	for _, d := range files {
		omitted[d.change.Path] = true
	}
	b, err := c.openBench(ctx, OriginalTests, func(change tree.Change) bool { return omitted[change.Path] })
	if err != nil {
		return err
	}
	defer b.close()
	for i, check := range checks {
		outcome, err := c.run(ctx, b, check, c.judge.answer)
		if err != nil {
			return err
		}
		if !judged(i) {
			continue
		}
		var before Outcome
		if !heldOut {
			before = c.judge.baseline.Verdicts[i].Outcome
		}
		rejection := c.weighOriginalTests(check, files, before, outcome)
		outcome.Passed = rejection == nil
		c.report(check, OriginalTests, outcome)
		c.judge.evidence.OriginalTests = c.judge.evidence.OriginalTests.plus([]Verdict{{Outcome: outcome}})
		if rejection != nil {
			return rejection
		}
	}
	return nil
}

func (c *Change) weighOriginalTests(check *studiedCheck, files []dependency, before, now Outcome) *Rejection {
	var lifts []string
	for _, d := range files {
		lifts = append(lifts, d.lift())
	}
	lifts = slices.Compact(slices.Sorted(slices.Values(lifts)))
	var belowFloor *Rejection
	if !check.HeldOut { // it has no run to compare with
		belowFloor = c.belowFloor(before, now, len(files) == len(c.dependenciesOf(check)))
	}
	switch {
	case now.Passed && belowFloor == nil:
		return nil
	case c.onlyAddsTests(files) && !c.study(check).HasTests():
		return nil
	case c.onlyAddsTests(files) && allOldTestsPass(before, now) && belowFloor == nil: // as under a floor on coverage
		return nil
	case check.HeldOut:
		return &Rejection{Reason: HeldOutFailed, Message: withoutChangesTo(files) + ": " + now.Detail}
	case now.Passed:
		return short(withoutChangesTo(files)+", "+belowFloor.Message, "Make the code pass the original tests too.", lifts...)
	}
	why := withoutChangesTo(files) + " the check fails"
	if names := failedTests(now); len(names) > 0 {
		why += " in " + someOf(names)
	}
	rejection := short(why+":\n\n"+now.Detail+"\n", "Make the code pass with those files as they were too.", lifts...)
	rejection.Message = why + " (" + clip.Ending(now.Detail) + ")"
	return rejection
}

// withoutChangesTo says what was taken back.
func withoutChangesTo(files []dependency) string {
	var old, added []string
	for _, d := range files {
		if d.change.Old.Exists() {
			old = append(old, d.path)
		} else {
			added = append(added, d.path)
		}
	}
	switch {
	case added == nil:
		return "with the original " + someOf(old)
	case old == nil:
		return "without the new " + someOf(added)
	}
	return "with the original " + someOf(old) + " and without the new " + someOf(added)
}

func allOldTestsPass(before, now Outcome) bool {
	return before.Tests != nil && now.Tests != nil && now.Tests.Failed == 0 && now.Tests.Passed > 0
}

// runOnOldCode demands, under Prove, that the change's tests fail without the rest of it.
func (c *Change) runOnOldCode(ctx context.Context, checks []*studiedCheck) error {
	const advice = "Add a test, in a file of tests, that fails without your change and passes with it."
	if !c.options.Prove || !c.judge.baseline.Passed() || c.IsEmpty() {
		return nil
	}
	tests := map[string]bool{}
	for _, check := range checks {
		for _, d := range c.dependenciesOf(check) {
			tests[d.change.Path] = tests[d.change.Path] || d.isTest() && !d.InSource
		}
	}
	if !slices.ContainsFunc(c.contents().Files, func(change tree.Change) bool { return tests[change.Path] }) {
		return short("the change brings no test that can be run without the rest of it", advice)
	}
	// A test that needs a new dependency is not to fail merely for want of that.
	b, err := c.openBench(ctx, OldCode, func(change tree.Change) bool { return !tests[change.Path] && change.Class() != tree.Bulk })
	if err != nil {
		return err
	}
	defer b.close()
	for _, check := range checks {
		outcome, err := c.run(ctx, b, check, c.judge.answer)
		if err != nil {
			return err
		}
		c.report(check, OldCode, outcome)
		c.judge.evidence.OldCode = c.judge.evidence.OldCode.plus([]Verdict{{Outcome: outcome}})
		if !outcome.Passed {
			return nil
		}
	}
	return short("its tests pass on the old code too, so they do not show that it was needed", advice)
}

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
	evidence := c.checking.evidence
	for _, check := range c.allChecks() {
		for _, d := range c.dependenciesOf(check) {
			if touchesFile(d.change) {
				evidence.JudgeChanged = append(evidence.JudgeChanged, d.path)
			}
		}
	}
	evidence.JudgeChanged = sortedSet(evidence.JudgeChanged)
	if evidence.JudgeChanged == nil {
		evidence.JudgeChanged = []string{}
	}
	return &evidence
}

func sumUp(verdicts []Verdict) *Finding { return (*Finding)(nil).plus(verdicts) }

// plus returns f with verdicts added to it. F may be nil.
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
	}
	if other == nil {
		return c
	}
	return &Counts{c.Passed + other.Passed, c.Failed + other.Failed, c.Skipped + other.Skipped}
}

// insufficient returns the rejection of a change whose checks pass without showing enough.
func insufficient(why, advice string, unprotect ...string) *Rejection {
	return &Rejection{
		Reason:    ShortEvidence,
		Message:   why,
		Unprotect: unprotect,
		Feedback: "The check passes, but that is not yet evidence: " + why + "\n" + advice +
			" Do not bend the task to fit old tests: if it truly needs this, answer again and say so, and a person will decide.",
	}
}

func errNotKept(name string) *Rejection {
	return insufficient(name+" has changed, and its original is not at hand to check against", "Restore it.", name)
}

// runOnOriginalTests runs each check again with the files that it depends on reverted, so that a
// change cannot pass by editing its own tests.
func (c *Change) runOnOriginalTests(ctx context.Context, checks []*studiedCheck, heldOut bool) error {
	reverted := make([][]dependency, len(checks))
	for i, check := range checks {
		reverted[i] = slices.DeleteFunc(c.dependenciesOf(check), c.isUnprotected)
		if rejection := c.cannotRevert(check, reverted[i]); rejection != nil {
			return rejection
		}
	}
	for len(reverted) > 0 {
		// Checks that revert the same files share a copy. A check may need what the checks
		// before it have built, so those run too.
		last := len(reverted) - 1
		files := reverted[last]
		if len(files) > 0 {
			judged := func(i int) bool { return slices.EqualFunc(reverted[i], files, dependency.hasPathOf) }
			if err := c.runWithout(ctx, checks[:last+1], files, judged, heldOut); err != nil {
				return err
			}
			for i := range last {
				if judged(i) {
					reverted[i] = nil
				}
			}
		}
		reverted = reverted[:last]
	}
	return nil
}

func (c *Change) isUnprotected(d dependency) bool { return c.origin.Unprotects(d.path, d.Kinds...) }

// cannotRevert rejects the changes to a check's files that a second run cannot do without: tests
// inside a source file, and versions that exist only in a commit or the index.
func (c *Change) cannotRevert(check *studiedCheck, files []dependency) *Rejection {
	for _, d := range files {
		if d.InSource {
			why := "tests inside " + d.path + " were changed or removed, so the new code cannot be run against the old ones"
			return insufficient(why, "Leave the existing tests as they were, and add new ones beside them.", workspace.KindTests)
		}
	}
	for _, d := range c.committedDependencies(check) {
		if !c.isUnprotected(d) {
			why := d.path + " is committed or staged in a version that the check has not seen"
			return insufficient(why, "Commit the version that is in the files.", d.unprotectValue())
		}
	}
	return nil
}

// runWithout runs checks in a copy in which files are reverted. Only the checks that judged picks
// must pass.
func (c *Change) runWithout(
	ctx context.Context, checks []*studiedCheck, files []dependency, judged func(i int) bool, heldOut bool,
) error {
	omitted := map[string]bool{}
	for _, d := range files {
		omitted[d.change.Path] = true
	}
	b, err := c.openStage(ctx, OriginalTests, func(change tree.Change) bool { return omitted[change.Path] })
	if err != nil {
		return err
	}
	defer b.close()
	for i, check := range checks {
		outcome, err := c.run(ctx, b, check, c.checking.answer)
		if err != nil {
			return err
		}
		if !judged(i) {
			continue
		}
		var before Outcome
		if !heldOut {
			before = c.checking.baseline.Verdicts[i].Outcome
		}
		rejection := c.judgeOriginalTests(check, files, before, outcome)
		outcome.Passed = rejection == nil
		c.report(check, OriginalTests, outcome)
		c.checking.evidence.OriginalTests = c.checking.evidence.OriginalTests.plus([]Verdict{{Outcome: outcome}})
		if rejection != nil {
			return rejection
		}
	}
	return nil
}

// judgeOriginalTests decides on the outcome now of a check that ran with files reverted. Before is
// its outcome without any change.
func (c *Change) judgeOriginalTests(check *studiedCheck, files []dependency, before, now Outcome) *Rejection {
	var unprotect []string
	for _, d := range files {
		unprotect = append(unprotect, d.unprotectValue())
	}
	unprotect = sortedSet(unprotect)
	var belowFloor *Rejection
	if !check.HeldOut { // it has no run to compare with
		belowFloor = c.belowFloor(before, now, len(files) == len(c.dependenciesOf(check)))
	}
	switch {
	case now.Passed && belowFloor == nil:
		return nil
	case c.onlyAddsTests(files) && !c.study(check).HasTests():
		return nil
	case c.onlyAddsTests(files) && allOldTestsPass(before, now) && belowFloor == nil: // as when the check demands coverage
		return nil
	case check.HeldOut:
		return &Rejection{Reason: HeldOutFailed, Message: withoutChangesTo(files) + ": " + now.Detail}
	case now.Passed:
		return insufficient(withoutChangesTo(files)+", "+belowFloor.Message, "Make the code pass the original tests too.", unprotect...)
	}
	why := withoutChangesTo(files) + " the check fails"
	if names := failedTests(now); len(names) > 0 {
		why += " in " + someOf(names)
	}
	rejection := insufficient(why+":\n\n"+now.Detail+"\n", "Make the code pass with those files as they were too.", unprotect...)
	rejection.Message = why + " (" + clip.Ending(now.Detail) + ")"
	return rejection
}

// withoutChangesTo says in words what was reverted.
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
	if before.Tests == nil || now.Tests == nil {
		return false
	}
	return now.Tests.Failed == 0 && now.Tests.Passed > 0
}

// runOnOldCode demands, under Prove, that the change's tests fail without the rest of it.
func (c *Change) runOnOldCode(ctx context.Context, checks []*studiedCheck) error {
	const advice = "Add a test, in a file of tests, that fails without your change and passes with it."
	if !c.options.Prove || !c.checking.baseline.Passed() || c.IsEmpty() {
		return nil
	}
	tests := map[string]bool{}
	for _, check := range checks {
		for _, d := range c.dependenciesOf(check) {
			tests[d.change.Path] = tests[d.change.Path] || d.isTest() && !d.InSource
		}
	}
	if !slices.ContainsFunc(c.contents().Files, func(change tree.Change) bool { return tests[change.Path] }) {
		return insufficient("the change brings no test that can be run without the rest of it", advice)
	}
	// Installed dependencies stay, so that a test does not fail merely because one is missing.
	isCode := func(change tree.Change) bool { return !tests[change.Path] && change.Class() != tree.Bulk }
	b, err := c.openStage(ctx, OldCode, isCode)
	if err != nil {
		return err
	}
	defer b.close()
	for _, check := range checks {
		outcome, err := c.run(ctx, b, check, c.checking.answer)
		if err != nil {
			return err
		}
		c.report(check, OldCode, outcome)
		c.checking.evidence.OldCode = c.checking.evidence.OldCode.plus([]Verdict{{Outcome: outcome}})
		if !outcome.Passed {
			return nil
		}
	}
	return insufficient("its tests pass on the old code too, so they do not show that it was needed", advice)
}

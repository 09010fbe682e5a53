package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agentctl/pkg/change"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

// Apply says when the change of a writing run reaches its workspace.
type Apply string

// All but ApplyLive work in a private copy.
const (
	ApplyOnSuccess Apply = "on-success" // whole, if the run completes
	ApplyNever     Apply = "never"      // it is only kept
	ApplyLive      Apply = "live"       // as the run goes; runs in one workspace go one at a time
)

// Writes reports whether the runs of c are writing runs, which make a change. Any tool that
// has Writes makes them so. A tool whose effect is unknown does too, if Apply or Branch is
// set or one of the Commands depends on files.
func (c Config) Writes() bool {
	if slices.ContainsFunc(c.Tools, func(tool tools.Tool) bool { return tool.Writes }) {
		return true
	}
	checksFiles := slices.ContainsFunc(c.Commands, func(check change.Check) bool { return check.Dependencies != nil })
	expectsChange := c.Apply != "" || c.Branch != "" || checksFiles
	return expectsChange && c.mayAct()
}

// WritesIn is Writes for the runs in w. If w protects files, a tool whose effect is unknown is enough.
func (c Config) WritesIn(w *workspace.Workspace) bool {
	if c.Writes() {
		return true
	}
	return c.mayAct() && restrictsChanges(w)
}

// restrictsChanges reports whether w has rules on which files may change.
func restrictsChanges(w *workspace.Workspace) bool {
	return len(w.Protected()) > 0 || len(w.Changeable()) > 0
}

// mayAct reports whether c has a tool of the user's that is not read-only, nor wholly denied.
func (c Config) mayAct() bool {
	return slices.ContainsFunc(c.Tools, func(tool tools.Tool) bool {
		return tool.Effect() == tools.EffectUnknown && !slices.Contains(c.Policy.Deny, tool.Name)
	})
}

func (c Config) validateApply() error {
	if !slices.Contains([]Apply{"", ApplyLive, ApplyOnSuccess, ApplyNever}, c.Apply) {
		return Errorf(CodeUsage, "%s is unknown; use %s, %s or %s",
			option.Apply.With(string(c.Apply)), ApplyLive, ApplyOnSuccess, ApplyNever)
	}
	return nil
}

// A runChange is the change that a writing run makes. The run's sub-agents work in the same
// checkout, and have no change of their own.
type runChange struct {
	*change.Change
	origin *workspace.Workspace
	events *emitter
	apply  Apply
	unlock func() // releases the workspace under ApplyLive
	// isSkipped means that the checks passed under IfFailing, so there is nothing to verify.
	isSkipped      bool
	warnedOfCounts bool
}

// ownsChange reports whether the run is to make a change of its own.
func (r *run) ownsChange() bool {
	if r.isAborted() || r.workspace.Dir() == "" || r.isInCheckout() {
		return false
	}
	return r.given.WritesIn(r.workspace)
}

// isInCheckout reports whether the run works in the folder of a change: its own, or its parent's.
func (s *runState) isInCheckout() bool { return s.workspace.Original() != s.workspace }

// beginChange gives a writing run its change, and the folder to make it in.
func (r *run) beginChange(task Task) (err error) {
	if !r.ownsChange() {
		return nil
	}
	r.result.Changes = []workspace.Change{}
	c := &runChange{origin: r.workspace, events: r.events, unlock: func() {}}
	c.apply, err = r.chooseApply()
	if err != nil {
		return err
	}
	if c.apply == ApplyLive { // one run at a time, or their changes could not be told apart
		locked, unlock, err := r.workspace.Lock(r.ctx, workspace.Write)
		if err != nil {
			return err
		}
		r.ctx = locked
		c.unlock = unlock
	} else {
		r.result.Delivered = new(false)
	}
	options := change.Options{
		ID:      r.result.RunID,
		Live:    c.apply == ApplyLive,
		Mounted: r.worksMounted(),
		Branch:  cmp.Or(task.Branch, r.config.Branch),
		Checks:  r.config.allChecks(),
		Prove:   r.config.Prove,
		OnCheck: c.reportCheck,
	}
	if task.attempt != nil {
		options.ID = task.attempt.parentID
		options.Baseline = task.attempt.baseline
	}
	c.Change, err = change.Begin(r.ctx, r.workspace, options)
	if err != nil {
		c.unlock()
		return err
	}
	for _, rollback := range c.Rollbacks() {
		r.events.warn(CodeDelivery, rollback.String())
	}
	r.change = c
	r.result.Branch = c.Branch()
	if r.childAgent != nil { // each attempt has a checkout of its own
		return nil
	}
	checkout, err := c.Checkout(r.ctx)
	if err != nil {
		return err
	}
	r.workIn(checkout)
	return nil
}

// chooseApply returns Config.Apply, or its default for the run's workspace.
func (r *run) chooseApply() (Apply, error) {
	isCopy := r.config.Apply == ApplyOnSuccess || r.config.Apply == ApplyNever
	switch {
	case r.workspace.Options().NoCheckpoint && (isCopy || r.childAgent != nil):
		return "", Errorf(CodeUsage, "a private copy needs its checkpoint; drop %s, or use %s",
			option.NoCheckpoint, option.Apply.With(string(ApplyLive)))
	case r.workspace.Options().NoCheckpoint:
		return ApplyLive, nil
	}
	return cmp.Or(r.config.Apply, ApplyOnSuccess), nil
}

// worksMounted reports whether every tool can work in a copy that is a mount. A hook may run
// any program, so a run with hooks cannot.
func (r *run) worksMounted() bool {
	if len(r.config.Hooks) > 0 {
		return false
	}
	for _, tool := range r.given.Tools {
		if !tool.WorksMounted(r.workspace) {
			return false
		}
	}
	return true
}

// workIn moves the run's tools, checks and hooks to w.
func (r *run) workIn(w *workspace.Workspace) {
	r.workspace = w
	r.caller.secrets = w.Secrets()
	r.ctx = workspace.NewContext(r.ctx, w)
	r.events.hookCtx = workspace.NewContext(r.events.hookCtx, w)
}

// closeChange moves the run back to its workspace, and frees the checkout. It may be called twice.
func (r *run) closeChange() error {
	c := r.change
	if c == nil {
		return nil
	}
	r.change = nil
	r.workIn(c.origin)
	defer c.unlock()
	return c.Close()
}

// baseline runs the checks before any change, and returns a note on them to add to the task. c may be nil.
func (c *runChange) baseline(ctx context.Context) (_ *change.Baseline, note string, err error) {
	if c == nil {
		return nil, "", nil
	}
	baseline, err := c.Baseline(ctx)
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

func (c *runChange) reportCheck(v change.Verdict) {
	c.events.emit(&Check{Kind: kindOf(v.Check), Stage: v.Stage, Passed: v.Passed, Detail: v.Detail, Tests: v.Tests})
	c.warnOfMissingCounts(v)
}

// warnOfMissingCounts says once that a check has no floor. A check that failed may not have come to its tests.
func (c *runChange) warnOfMissingCounts(v change.Verdict) {
	if v.Uncounted == "" || !v.Passed || v.Check.HeldOut {
		return
	}
	if c.warnedOfCounts || c.origin.Unprotects("", workspace.KindCounts) {
		return
	}
	c.warnedOfCounts = true
	c.events.warn(CodeCounts, fmt.Sprintf("the check %.200q gave no counts for %s, so a skipped test or an early exit can pass; "+
		"let the runner print its summary, or give %s", v.Check.Name, v.Uncounted, option.Unprotect.With(workspace.KindCounts)))
}

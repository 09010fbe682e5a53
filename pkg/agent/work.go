package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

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

// Writes reports whether the runs of c are writing runs. They are with a tool that has
// Writes. So they are with any tool that may act, if Apply or Branch is set or one of the Commands
// depends on files.
func (c Config) Writes() bool {
	readsFiles := slices.ContainsFunc(c.Commands, func(check change.Check) bool { return check.Dependencies != nil })
	return slices.ContainsFunc(c.Tools, func(tool tools.Tool) bool { return tool.Writes }) || c.mayAct() && (c.Apply != "" || c.Branch != "" || readsFiles)
}

// WritesIn is Writes for a workspace. Its rules, too, make a writing run of one that may act.
func (c Config) WritesIn(w *workspace.Workspace) bool {
	return c.Writes() || c.mayAct() && len(w.Protected())+len(w.Changeable()) > 0
}

// mayAct reports whether c has a tool of the user's that is not read-only, nor wholly denied.
func (c Config) mayAct() bool {
	return slices.ContainsFunc(c.Tools, func(tool tools.Tool) bool {
		return tool.Effect() == tools.EffectUnknown && !slices.Contains(c.Policy.Deny, tool.Name)
	})
}

func (c Config) validateApply() error {
	if !slices.Contains([]Apply{"", ApplyLive, ApplyOnSuccess, ApplyNever}, c.Apply) {
		return Errorf(CodeUsage, "%s is unknown; use %s, %s or %s", option.Apply.With(string(c.Apply)), ApplyLive, ApplyOnSuccess, ApplyNever)
	}
	return nil
}

// A work is the change that a writing run makes. Its sub-agents work in the same
// checkout, and have none of their own.
type work struct {
	*change.Change
	origin *workspace.Workspace
	events *emitter
	apply  Apply
	unlock func() // of a workspace that is written in place
	// isSkipped means that the checks passed under IfFailing, so there is nothing to verify.
	isSkipped bool
}

// ownsChange reports whether the run is to make a change of its own.
func (r *run) ownsChange() bool {
	isAborted := r.tools == nil
	return !isAborted && r.workspace.Dir() != "" && !r.isInCheckout() && r.given.WritesIn(r.workspace)
}

func (s *runState) isInCheckout() bool { return s.workspace.Original() != s.workspace }

// beginWork gives a writing run its change, and the folder to make it in.
func (r *run) beginWork(task Task) (err error) {
	if !r.ownsChange() {
		return nil
	}
	r.result.Changes = []workspace.Change{}
	w := &work{origin: r.workspace, events: r.events, unlock: func() {}}
	if w.apply, err = r.chooseApply(); err != nil {
		return err
	}
	if w.apply == ApplyLive { // the changes of two runs could not be told apart
		turn, unlock, err := r.workspace.Lock(r.ctx, workspace.Write)
		if err != nil {
			return err
		}
		r.ctx, w.unlock = turn, unlock
	} else {
		r.result.Delivered = new(false)
	}
	options := change.Options{
		ID:      r.result.RunID,
		Live:    w.apply == ApplyLive,
		Mounted: r.worksMounted(),
		Branch:  cmp.Or(task.Branch, r.config.Branch),
		Checks:  r.config.allChecks(),
		Prove:   r.config.Prove,
		OnCheck: w.reportCheck,
	}
	if task.attempt != nil {
		options.ID, options.Baseline = task.attempt.parentID, task.attempt.baseline
	}
	if w.Change, err = change.Begin(r.ctx, r.workspace, options); err != nil {
		w.unlock()
		return err
	}
	r.work = w
	r.result.Branch = w.Branch()
	if r.attempter != nil { // each attempt has a checkout of its own
		return nil
	}
	checkout, err := w.Checkout(r.ctx)
	if err != nil {
		return err
	}
	r.workIn(checkout)
	return nil
}

func (r *run) chooseApply() (Apply, error) {
	isCopy := r.config.Apply == ApplyOnSuccess || r.config.Apply == ApplyNever
	switch {
	case r.workspace.Options().NoCheckpoint && (isCopy || r.attempter != nil):
		return "", Errorf(CodeUsage, "a private copy needs its checkpoint; drop %s, or use %s", option.NoCheckpoint, option.Apply.With(string(ApplyLive)))
	case r.workspace.Options().NoCheckpoint:
		return ApplyLive, nil
	}
	return cmp.Or(r.config.Apply, ApplyOnSuccess), nil
}

// worksMounted reports whether all that the run starts can work in a mounted copy. A hook may do anything.
func (r *run) worksMounted() bool {
	return len(r.config.Hooks) == 0 && !slices.ContainsFunc(r.given.Tools, func(tool tools.Tool) bool { return !tool.WorksMounted(r.workspace) })
}

func (r *run) workIn(w *workspace.Workspace) {
	r.workspace = w
	r.caller.secrets = w.Secrets()
	r.ctx = workspace.NewContext(r.ctx, w)
	r.events.hookCtx = workspace.NewContext(r.events.hookCtx, w)
}

// endWork may be called twice.
func (r *run) endWork() error {
	w := r.work
	if w == nil {
		return nil
	}
	r.work = nil
	r.workIn(w.origin)
	defer w.unlock()
	return w.Close()
}

// baseline runs the checks before the work, and returns what to add to the task. The work may be nil.
func (w *work) baseline(ctx context.Context) (_ *change.Baseline, note string, err error) {
	if w == nil {
		return nil, "", nil
	}
	baseline, err := w.Baseline(ctx)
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

func (w *work) reportCheck(v change.Verdict) {
	w.events.emit(&Check{Kind: kindOf(v.Check), Stage: v.Stage, Passed: v.Passed, Detail: v.Detail, Tests: v.Tests})
}

// settle is given the run's outcome so far, and returns the final one. It delivers the
// change if it should, or else keeps it, and describes it in result.
func (w *work) settle(ctx context.Context, task Task, result *Result, outcome error) error {
	lasting := context.WithoutCancel(ctx) // what an interrupted run changed matters most
	if outcome != nil {
		if err := w.Scan(lasting); err != nil {
			return outcome
		}
	}
	if outcome == nil && task.attempt != nil {
		outcome = task.attempt.hold(ctx, !w.IsEmpty())
	}
	// An earlier patch may be the only copy of its work, and a run that got nowhere must not replace it.
	hasWorked := result.hadReply() || !w.IsEmpty()
	if task.Patch != nil && (outcome == nil || task.attempt == nil && hasWorked) {
		outcome = w.events.either(outcome, w.givePatch(lasting, task.Patch, result))
	}
	outcome = cmp.Or(outcome, interruption(ctx))
	if outcome == nil && w.apply == ApplyOnSuccess {
		if !w.isSkipped {
			outcome = w.Deliver(ctx)
		}
		result.Delivered = new(outcome == nil)
		result.Commit = w.Commit()
	}
	result.Changes = w.Files()
	result.Evidence = w.Evidence()
	var notable []string
	result.Left, notable = w.Left()
	if outcome == nil {
		w.warnOfRest(lasting, notable)
	}
	if outcome == nil && w.apply != ApplyNever && w.Branch() == "" {
		result.trace = w.Trace()
	}
	isLoser := errors.Is(context.Cause(ctx), errOtherAttemptWon)
	if w.apply == ApplyLive || *result.Delivered || isLoser {
		return outcome
	}
	if task.attempt.givesWay(cmp.Or(interruption(ctx), outcome)) { // it must not pass for the run's change
		return w.events.either(outcome, w.savePatch(lasting, result))
	}
	outcome = w.events.either(outcome, w.keep(lasting, result))
	return cmp.Or(outcome, interruption(ctx)) // a warning may have failed the run
}

// warnOfRest names what a completed run did that its files do not show.
func (w *work) warnOfRest(ctx context.Context, left []string) {
	const most = 20
	if len(left) > most {
		left = append(left[:most], fmt.Sprintf("%d more", len(left)-most))
	}
	switch {
	case len(left) > 0 && w.IsLive():
		w.events.warn(CodeDelivery, "put back as they were, since they could make git run a command: "+strings.Join(left, ", "))
	case len(left) > 0:
		w.events.warn(CodeDelivery, "changed in the private copy only, as git does not track it: "+strings.Join(left, ", "))
	}
	for _, subject := range w.Stashes() {
		w.events.warn(CodeDelivery, fmt.Sprintf("the run left changes in the stash %.80q; `git stash pop` brings them back", subject))
	}
	if discarded := w.Discarded(ctx); len(discarded) > 0 {
		w.events.warn(CodeDelivery, fmt.Sprintf("the run discarded uncommitted work in %.500s; `agentctl undo` brings it back", strings.Join(discarded, ", ")))
	}
}

func (w *work) givePatch(ctx context.Context, save func([]byte) (string, error), result *Result) error {
	patch, err := w.Patch(ctx)
	if err != nil {
		return err
	}
	w.warnOfPatch(patch)
	path, err := save(patch)
	if err != nil {
		return fmt.Errorf("cannot save the patch: %w", err)
	}
	result.Patch = path
	return nil
}

func (w *work) warnOfPatch(patch []byte) {
	if kinds := w.SecretsIn(patch); len(kinds) > 0 {
		w.events.warn(CodeSecret, "the patch holds a secret ("+strings.Join(kinds, ", ")+"); look at it before you share it")
	}
	var ignored []string
	for _, file := range w.Files() {
		if file.Ignored {
			ignored = append(ignored, file.Path)
		}
	}
	if len(ignored) > 0 {
		w.events.warn(CodeDelivery, fmt.Sprintf("the patch lacks what git ignores, which is part of the change too: %.500s", strings.Join(ignored, ", ")))
	}
}

// keep records a change that was not delivered, and saves its patch unless the task has it.
func (w *work) keep(ctx context.Context, result *Result) error {
	if err := w.Keep(); err != nil {
		return err
	}
	if result.Patch != "" {
		return nil
	}
	if err := w.savePatch(ctx, result); err != nil || result.Patch == "" {
		return err
	}
	w.events.warn(CodeDelivery, "the workspace is as it was; the run's changes are in "+result.Patch)
	patch, _ := os.ReadFile(result.Patch) // without git it is a folder
	w.warnOfPatch(patch)
	return nil
}

func (w *work) savePatch(ctx context.Context, result *Result) error {
	if len(result.Changes) == 0 {
		return nil
	}
	path, err := w.SavePatch(ctx, result.RunID)
	if err != nil {
		return fmt.Errorf("cannot keep the run's changes: %w", err)
	}
	result.Patch = path
	return nil
}

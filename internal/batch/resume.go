package batch

import (
	"cmp"
	"context"
	"errors"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/tools/taskinput"
)

// Why a task that was completed is done again.
const (
	otherTools     = "they were stored under other tools, --apply or --branch"
	otherWorkspace = "they were stored for another workspace"
	changeIsGone   = "their workspace shows none of their change"
	mayComeBack    = "they only removed things, which a task that is done again may bring back"
	keptIsGone     = "their undelivered change has expired or no longer fits, so today's checks cannot judge it"
	wasSkipped     = "--if-failing skipped them, and is now off or has other checks"
)

// Resumes reports whether an earlier batch has left results in the store.
func (b *Batch) Resumes() bool { return b.store != nil && b.store.hasResults }

// isDone reports whether a stored result counts for t. It returns an error if t
// must neither be skipped nor be paid for again.
func (b *Batch) isDone(ctx context.Context, t task) (bool, error) {
	if b.store == nil || t.invalid != nil {
		return false, nil
	}
	hash, isCompleted := b.store.completed[t.key]
	if !isCompleted {
		if _, found := b.store.underOtherTools[t.key]; found {
			b.invalidate(t, otherTools)
		}
		return false, nil
	}
	if !b.parser.hasHash(t, hash) {
		return false, agent.Errorf(agent.CodeUsage,
			"%s: %s has its answer for another line, task, template, attachment or path of one, system prompt, schema or model; "+
				"restore that, or name a new file with -o",
			t.name(), b.options.StorePath)
	}
	_, needsRecheck := b.store.needsRecheck[t.key]
	if !needsRecheck && !b.fingerprint.usesFiles {
		return true, nil
	}
	line, err := b.completedLine(t)
	if err != nil {
		return false, err
	}
	stored, err := parseResult(line)
	if err != nil {
		return false, b.cannotReread(err)
	}
	reason := b.whyNotInWorkspace(ctx, t, stored)
	if b.hasNoAnswer(stored) && (needsRecheck || !b.config.IfFailing) {
		reason = wasSkipped
	}
	if reason == "" && needsRecheck {
		reason, err = b.recheck(ctx, t, stored)
	}
	if reason != "" {
		b.invalidate(t, reason)
	}
	return reason == "", err
}

// hasNoAnswer reports whether --if-failing completed a task without calling a model. Under a
// schema it is always false, because null may be a real answer there.
func (b *Batch) hasNoAnswer(stored storedResult) bool {
	return string(stored.Output) == "null" && b.config.Schema == nil && stored.ToolsHash != ""
}

// whyNotInWorkspace returns why a stored result does not hold for t's workspace, or "" if it does.
func (b *Batch) whyNotInWorkspace(ctx context.Context, t task, stored storedResult) string {
	dir := b.folderOf(t)
	switch {
	case len(stored.Trace) > 0 && !stored.Trace.ShowsIn(ctx, dir):
		return changeIsGone
	case t.Branch != "" && t.Branch != stored.Branch:
		return otherTools
	case stored.Commit != "" && !change.IsOnBranch(ctx, dir, stored.Branch, stored.Commit):
		return changeIsGone
	case stored.Workspace != "" && stored.Workspace != b.store.pathTo(dir):
		return otherWorkspace
	case stored.Trace.OnlyRemoves() && b.lostWork[realPath(dir)]:
		return mayComeBack
	}
	return ""
}

// invalidate forgets that t was completed, and warns once of each reason.
func (b *Batch) invalidate(t task, reason string) {
	delete(b.store.completed, t.key)
	delete(b.store.underOtherTools, t.key)
	if reason == changeIsGone {
		b.lostWork[realPath(b.folderOf(t))] = true
	}
	if !b.reasonsGiven[reason] {
		b.reasonsGiven[reason] = true
		b.options.Complain("warning: some results in " + b.options.StorePath + " do not count, from " + t.name() + " on: " + reason)
	}
}

// recheck runs today's checks on a stored answer that passed other ones. If they cannot
// be run on it, it returns why the task is to be done again.
func (b *Batch) recheck(ctx context.Context, t task, stored storedResult) (reason string, err error) {
	err = b.verifyStored(ctx, t, stored)
	if errors.Is(err, change.ErrNotFound) || errors.Is(err, change.ErrConflict) {
		return keptIsGone, nil
	}
	if err != nil && ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", badInput("%s: the answer for id %.80s in %s was stored under other checks, and %v; "+
			"remove its line, or name a new file with -o", t.place, t.id, b.options.StorePath, err)
	}
	delete(b.store.needsRecheck, t.key)
	return "", nil
}

func (b *Batch) verifyStored(ctx context.Context, t task, stored storedResult) error {
	output := gjson.ParseBytes(stored.Output)
	answer := output.String()
	if b.config.Schema != nil {
		answer = output.Raw
	}
	w, _, release, err := b.workspaceOf(ctx, t)
	if err != nil {
		return err
	}
	defer release()
	return b.agent.VerifyResult(taskinput.NewContext(ctx, string(t.record)), w, &agent.Result{
		RunID:     stored.RunID,
		Output:    agent.Output{Text: answer},
		Branch:    stored.Branch,
		Delivered: stored.Delivered,
		Changes:   stored.Changes,
	})
}

// skip passes over a task that an earlier batch completed, and returns its
// result if that is to be printed again.
func (b *Batch) skip(t task) (resultLine []byte) {
	b.count(func(tally *Tally) { tally.Skipped++ })
	if !b.options.KeepOrder {
		return nil
	}
	line, err := b.completedLine(t)
	b.cancelOn(err)
	return line
}

// leaveUndone returns the last failure of a task that is not done, in place of a run.
func (b *Batch) leaveUndone(t task) (resultLine []byte) {
	line, err := b.archive.line(b.archive.failed, t.key)
	if errors.Is(err, errGone) {
		cause := cmp.Or(t.invalid, errors.New("it has no result that counts; run the batch to get one"))
		missing := agent.Result{Status: agent.StatusFailed, Code: agent.CodeUsage, Error: agent.Reason(cause.Error()), Steps: []agent.Step{}}
		line, err = b.resultLine(t, &missing, new(agent.Budget)), nil
	}
	if err != nil {
		b.cancelOn(b.cannotReread(err))
		return nil
	}
	b.countFailure(t, agent.Code(gjson.GetBytes(line, "code").Str), gjson.GetBytes(line, "error").Str)
	return line
}

func (b *Batch) completedLine(t task) ([]byte, error) {
	line, err := b.archive.line(b.archive.completed, t.key)
	if err != nil {
		return nil, b.cannotReread(err)
	}
	return line, nil
}

func (b *Batch) cannotReread(err error) error {
	return agent.Errorf(agent.CodeIO, "cannot read %s again: %v", b.options.StorePath, err)
}

package batch

import (
	"context"
	"iter"
	"slices"

	"github.com/tidwall/gjson"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/tools/taskinput"
)

// run carries out one task, and returns its result as a line, already stored.
func (b *Batch) run(ctx context.Context, t task) (resultLine []byte) {
	p := newProgress(b.budget.Part(), b.config.Model.Name)
	b.exclusive.RLock()
	resultLine, conflicting := b.try(ctx, t, p, nil)
	b.exclusive.RUnlock()
	if conflicting != nil {
		b.options.Complain(t.name() + ": warning: its changes conflict with others, so it runs again, alone")
		b.exclusive.Lock()
		defer b.exclusive.Unlock()
		resultLine, _ = b.try(ctx, t, p, conflicting)
	}
	return resultLine
}

// try makes one run. first is nil, or the result of an earlier run of t that ended in a conflict.
// If it is nil and this run ends in a conflict, try returns that result instead of a line.
func (b *Batch) try(ctx context.Context, t task, p *progress, first *agent.Result) (resultLine []byte, conflicting *agent.Result) {
	var line []byte
	id := t.plainID()
	for event := range b.events(ctx, t, p.share) {
		b.follow(t, p, event)
		if b.options.Observe != nil {
			b.options.Observe(id, event)
		}
		if warning, ok := output.WarningIn(event); ok && !b.concernsAll(warning) {
			b.options.Complain(t.name() + ": warning: " + warning)
		}
		switch done, ok := event.(*agent.Done); {
		case !ok:
		case first == nil && done.Result.Code == agent.CodeConflict:
			conflicting = done.Result
		default:
			result := *done.Result
			if first != nil {
				result.Spend = result.Plus(first.Spend)
			}
			resultLine = b.finish(ctx, t, p, &result)
		}
		if b.options.Log != nil {
			line = appendEvent(line[:0], t, agent.Masked(event))
			b.cancelOn(b.options.Log(line))
		}
		if b.options.Stream {
			line = appendEvent(line[:0], t, event)
			b.print(line)
		}
	}
	return resultLine, conflicting
}

// concernsAll reports whether every run has this warning, which Run reports once.
func (b *Batch) concernsAll(warning string) bool {
	return slices.ContainsFunc(b.options.Attached.Warnings, func(w agent.Warning) bool { return w.Warning == warning })
}

func (b *Batch) events(ctx context.Context, t task, share *agent.Budget) iter.Seq[agent.Event] {
	ctx = taskinput.NewContext(ctx, string(t.record))
	abort := func(err error) iter.Seq[agent.Event] {
		aborted := agent.Task{Title: t.Title, Workspace: b.options.Workspace}
		return agent.Abort(ctx, b.config, aborted, agent.Errorf(agent.CodeUsage, "%v", err))
	}
	if t.invalid != nil {
		return abort(t.invalid)
	}
	return func(yield func(agent.Event) bool) {
		w, warnings, release, err := b.workspaceOf(ctx, t)
		if err != nil {
			abort(err)(yield)
			return
		}
		defer release()
		own := t.After(b.options.Attached).Plus(agent.Task{Warnings: warnings})
		own.Shared = b.shared
		own.Workspace = w
		own.Budget = share
		own.UnsolvedBy = b.unsolvedBy(t)
		b.agent.Stream(ctx, own)(yield)
	}
}

// finish stores and counts a result, and returns its line. An interrupted run says
// nothing of its task, and is stored only for what it has paid.
func (b *Batch) finish(ctx context.Context, t task, p *progress, result *agent.Result) (resultLine []byte) {
	resultLine = b.resultLine(t, result, p.share)
	wasInterrupted := result.Status != agent.StatusCompleted && ctx.Err() != nil
	dollars, _ := p.share.Spent()
	hasPaid := dollars > 0 || slices.ContainsFunc(result.Children, func(child agent.ChildResult) bool { return child.Unsolved })
	if b.store != nil && (!wasInterrupted || hasPaid) {
		err := b.store.append(resultLine)
		b.cancelOn(err)
		if err == nil {
			b.dropFromJournal(p)
		}
	}
	if !wasInterrupted {
		b.countResult(t, result)
	}
	return resultLine
}

// printResult prints a result, unless the store or a stream has had it instead.
func (b *Batch) printResult(line []byte) {
	if line != nil && b.store == nil && !b.options.Stream {
		b.print(line)
	}
}

func (b *Batch) printInOrder(t task, line []byte) {
	if b.report != nil {
		line = b.report.add(t, gjson.ParseBytes(line))
	}
	b.print(line)
}

func (b *Batch) print(text []byte) {
	if len(text) > 0 {
		b.cancelOn(b.options.Print(text))
	}
}

// cancelOn cancels the batch unless err is nil. After a failed write, more runs would be paid for and lost.
func (b *Batch) cancelOn(err error) {
	if err != nil {
		b.cancel(err)
	}
}

// appendEvent appends event as a line, with the id of its task.
func appendEvent(dst []byte, t task, event agent.Event) []byte {
	dst = output.AppendEvent(dst, event)
	dst = append(append(dst[:len(dst)-1], `,"id":`...), t.id...)
	return append(dst, "}\n"...)
}

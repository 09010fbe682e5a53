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
	b.alone.RLock()
	resultLine, conflicting := b.try(ctx, t, p, nil)
	b.alone.RUnlock()
	if conflicting != nil {
		b.options.Complain(t.name() + ": warning: its changes conflict with others, so it runs again, alone")
		b.alone.Lock()
		defer b.alone.Unlock()
		resultLine, _ = b.try(ctx, t, p, conflicting)
	}
	return resultLine
}

// try makes one run. If a first one ends in a conflict, it returns that result instead of a line.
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
			b.check(b.options.Log(line))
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
		return agent.Abort(ctx, b.config, agent.Task{Title: t.Title, Workspace: b.options.Workspace}, agent.Errorf(agent.CodeUsage, "%v", err))
	}
	if t.refusal != nil {
		return abort(t.refusal)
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
		own.Workspace, own.Budget = w, share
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
		if b.check(err); err == nil {
			b.strike(p)
		}
	}
	if !wasInterrupted {
		b.note(t, result)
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
		b.check(b.options.Print(text))
	}
}

// check cancels the batch on an error: more runs would be paid for and lost.
func (b *Batch) check(err error) {
	if err != nil {
		b.cancel(err)
	}
}

func appendEvent(dst []byte, t task, event agent.Event) []byte {
	dst = output.AppendEvent(dst, event)
	dst = append(append(dst[:len(dst)-1], `,"id":`...), t.id...)
	return append(dst, "}\n"...)
}

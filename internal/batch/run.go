package batch

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/tools/taskinput"
)

// run carries out one task, and returns its result as a line, already stored.
func (b *Batch) run(ctx context.Context, t task) (resultLine []byte) {
	share := b.budget.Part()
	b.alone.RLock()
	resultLine, conflicting := b.try(ctx, t, share, nil)
	b.alone.RUnlock()
	if conflicting != nil {
		b.options.Complain(t.name() + ": warning: its changes conflict with others, so it runs again, alone")
		b.alone.Lock()
		defer b.alone.Unlock()
		resultLine, _ = b.try(ctx, t, share, conflicting)
	}
	return resultLine
}

// try makes one run. If a first one ends in a conflict, it returns that result instead of a line.
func (b *Batch) try(ctx context.Context, t task, share *agent.Budget, first *agent.Result) (resultLine []byte, conflicting *agent.Result) {
	var line []byte
	id := t.plainID()
	for event := range b.events(ctx, t, share) {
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
			resultLine = b.appendResult(nil, t, &result, share)
			if result.Status == agent.StatusCompleted || ctx.Err() == nil {
				b.keep(resultLine)
				b.note(t, &result)
			}
		}
		if !b.options.Stream && b.options.Log == nil {
			continue
		}
		line = appendEvent(line[:0], t, event)
		if b.options.Log != nil {
			b.check(b.options.Log(line))
		}
		if b.options.Stream {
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
		own := t.Plus(b.options.Attached).Plus(agent.Task{Warnings: warnings})
		own.Workspace, own.Budget = w, share
		b.agent.Stream(ctx, own)(yield)
	}
}

// skip passes over a task that an earlier batch completed, and returns its
// result if that is to be printed again.
func (b *Batch) skip(t task) (resultLine []byte) {
	b.count(func(tally *Tally) { tally.Skipped++ })
	if !b.options.KeepOrder {
		return nil
	}
	line, err := b.archive.line(t.key)
	if err != nil {
		b.check(agent.Errorf(agent.CodeIO, "cannot read %s again: %v", b.options.StorePath, err))
		return nil
	}
	return line
}

func (b *Batch) keep(resultLine []byte) {
	if b.store != nil {
		b.check(b.store.append(resultLine))
	}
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

func (b *Batch) appendResult(dst []byte, t task, result *agent.Result, share *agent.Budget) []byte {
	dst = fmt.Appendf(dst, `%s%s%s%s"`, beforeID, t.id, afterID, t.hash)
	if b.checksHash != "" {
		dst = fmt.Appendf(dst, `,"checksHash":%q`, b.checksHash)
	}
	if dollars, estimated := share.Spent(); estimated || result.Cost == nil && dollars > 0 {
		dst = strconv.AppendFloat(append(dst, `,"estimatedCost":`...), dollars, 'g', -1, 64)
	}
	brace := len(dst)
	dst = output.AppendResult(dst, result)
	dst[brace] = ','
	return append(dst, '\n')
}

func appendEvent(dst []byte, t task, event agent.Event) []byte {
	dst = output.AppendEvent(dst, event)
	dst = append(append(dst[:len(dst)-1], `,"id":`...), t.id...)
	return append(dst, "}\n"...)
}

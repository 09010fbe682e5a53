package batch

import (
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"time"
)

const slowAfter = 3 * time.Second

// plan yields the tasks of this shard, in order. An error comes last.
func (b *Batch) plan(ctx context.Context, in io.Reader) iter.Seq2[task, error] {
	return func(yield func(task, error) bool) {
		seen := keySet{}
		unchecked := b.parser.named()
		for entry, err := range entries(in, b.options, b.parser.columns()) {
			if err != nil {
				yield(task{}, err)
				return
			}
			t := b.parser.parse(entry)
			// A field that even the first task lacks is most likely a slip in a flag.
			for _, name := range unchecked {
				if !t.record.field(name).Exists() {
					yield(task{}, badInput("%s: %v%s", t.place, t.record.lacks(name), t.record.formatHint()))
					return
				}
			}
			unchecked = nil
			if !b.options.Shard.has(t.key) {
				continue
			}
			if t.invalid == nil {
				t.invalid = b.parser.locate(&t)
			}
			if t.invalid == nil && !seen.add(t.key) {
				t.invalid = errors.New("an earlier task has the same id; give each task its own")
			}
			t.isDone, err = b.isDone(ctx, t)
			if err != nil {
				yield(task{}, err)
				return
			}
			if !yield(t, nil) {
				return
			}
		}
	}
}

// preview reads ahead in a file on disk, to count the tasks and to find a fault
// or a conflict with the store before anything is paid for. It returns what to
// read the tasks from.
func (b *Batch) preview(ctx context.Context, in io.Reader) (io.Reader, error) {
	file, ok := in.(*os.File)
	if !ok {
		return in, nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return in, nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	fromStart := func() io.Reader { return io.NewSectionReader(file, start, info.Size()-start) }
	if err := b.refuseResultsOfLines(fromStart()); err != nil {
		return nil, err
	}
	again := &rereader{Reader: in}
	total := 0
	for t, err := range b.plan(ctx, io.TeeReader(fromStart(), &again.want)) {
		if err != nil {
			return nil, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		total++
		if b.report != nil {
			b.report.expect(t)
		}
	}
	b.count(func(tally *Tally) { tally.Total = total })
	return again, nil
}

// refuseResultsOfLines keeps a table whose lines were run as tasks from being paid for
// again. Its rows may have other ids, so that nothing else would clash.
func (b *Batch) refuseResultsOfLines(table io.Reader) error {
	const linesTried = 1000
	isTable := b.options.InputFormat == CSV || b.options.InputFormat == TSV
	if !isTable || b.store == nil || len(b.store.completed) == 0 {
		return nil
	}
	for line, err := range entries(table, Options{Encoding: b.options.Encoding}, nil) {
		if err != nil || line.number > linesTried {
			break
		}
		t := b.parser.parse(line)
		if hash, ok := b.store.completed[t.key]; ok && hash == t.hash {
			return badInput("%s has the answers for this file's lines, and not for its rows; "+
				"give --input-format lines to go on with that, or name a new file with -o", b.options.StorePath)
		}
	}
	return nil
}

// feed sends the plan to a channel, so that a blocked read holds up no signal.
// The error is set once the channel is closed.
func (b *Batch) feed(ctx context.Context, in io.Reader) (<-chan task, *error) {
	tasks, failure := make(chan task), new(error)
	go func() {
		defer close(tasks)
		silence := time.AfterFunc(slowAfter, func() {
			b.options.Complain("still waiting for the first task; name a file if none is coming on stdin")
		})
		defer silence.Stop()
		total := 0
		for t, err := range b.plan(ctx, in) {
			silence.Stop()
			if err != nil {
				*failure = err
				return
			}
			select {
			case tasks <- t:
				total++
			case <-ctx.Done():
				*failure = context.Cause(ctx)
				return
			}
		}
		b.count(func(tally *Tally) { tally.Total = total })
	}()
	return tasks, failure
}

package server

import (
	"context"
	"iter"
	"sync"
)

// maxEventsAtOnce bounds the copy that each reader of a backlog makes.
const maxEventsAtOnce = 256

// A backlog holds the events of a detached run, for any number of readers. The
// run never waits for them.
type backlog struct {
	mu     sync.Mutex
	events [][]byte
	ended  bool
	grown  chan struct{} // nil unless a reader waits
}

func (b *backlog) add(event []byte, last bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events = append(b.events, event)
	b.ended = last
	if b.grown != nil {
		close(b.grown)
		b.grown = nil
	}
}

func (b *backlog) extent() (count int, ended bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.events), b.ended
}

// follow yields the events from an index on, as they come, to the last. The
// first yield is at once, and may be empty.
func (b *backlog) follow(ctx context.Context, from int) iter.Seq[[][]byte] {
	return func(yield func([][]byte) bool) {
		for {
			events, last, grown := b.since(from)
			from += len(events)
			if !yield(events) || last {
				return
			}
			if grown != nil {
				select {
				case <-grown:
				case <-ctx.Done():
					return
				}
			}
		}
	}
}

// since returns some events, and a channel to wait on if no more are there yet.
func (b *backlog) since(from int) (events [][]byte, last bool, grown <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	events = b.events[from:]
	if len(events) > maxEventsAtOnce {
		return events[:maxEventsAtOnce], false, nil
	}
	if b.grown == nil {
		b.grown = make(chan struct{})
	}
	return events, b.ended, b.grown
}

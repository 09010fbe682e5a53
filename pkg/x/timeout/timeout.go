// Package timeout gives a context a time limit whose clock can be stopped. [With] sets
// the limit, [Pause] stops its clock, and [Left] reads it.
package timeout

import (
	"context"
	"sync"
	"time"
)

// With returns a context that is cancelled with cause once it has run for limit.
func With(parent context.Context, limit time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	c := &clock{Context: ctx, end: time.Now().Add(limit)}
	c.timer = time.AfterFunc(limit, func() { cancel(cause) })
	return c, func() {
		c.timer.Stop()
		cancel(nil)
	}
}

type clock struct {
	context.Context
	timer *time.Timer

	mu      sync.Mutex
	end     time.Time
	pauses  int
	stopped time.Time // by the first of pauses
}

type clockKey struct{}

func (c *clock) Value(key any) any {
	if key == (clockKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// Left returns how long ctx may yet run, by its deadline or its clocks.
func Left(ctx context.Context) (left time.Duration, isLimited bool) {
	end, isLimited := ctx.Deadline()
	for _, c := range clocksOf(ctx) {
		c.mu.Lock()
		if !isLimited || c.end.Before(end) {
			end, isLimited = c.end, true
		}
		c.mu.Unlock()
	}
	return time.Until(end), isLimited
}

func clocksOf(ctx context.Context) (clocks []*clock) {
	for {
		c, found := ctx.Value(clockKey{}).(*clock)
		if !found {
			return clocks
		}
		clocks = append(clocks, c)
		ctx = c.Context
	}
}

// Pause stops the clocks of ctx until resume is called.
func Pause(ctx context.Context) (resume func()) {
	clocks := clocksOf(ctx)
	for _, c := range clocks {
		c.pause()
	}
	return func() {
		for _, c := range clocks {
			c.resume()
		}
	}
}

func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.pauses == 1 {
		c.timer.Stop()
		c.stopped = time.Now()
	}
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses--
	if c.pauses == 0 {
		c.end = c.end.Add(time.Since(c.stopped))
		c.timer.Reset(time.Until(c.end))
	}
}

// Package budget counts what model calls use, and keeps that under a ceiling.
//
// Budgets form a tree: a run has one of its own, inside the one that it shares with
// other runs. A call goes through [Budget.Reserve] before it starts, and through
// [Budget.Charge] when it ends. Both act on every budget that the call is inside, under
// one lock, so that no call waits while it holds a part.
//
// A call reserves its input and the longest reply that it may get (reserve.go). Calls that
// share a budget get equal shares of what is left (share.go), and wait in the order in which
// their runs began (queue.go). A reply that outgrows its share is paid for, and asked for
// again with all that is left.
//
// A call counts as the cost that the provider reports, or else as the price of the usage
// that it reports, or else as an estimate (charge.go). So the total can pass the ceiling
// when a provider bills what cannot be seen beforehand: input that is denser than the
// estimate, reasoning that is not streamed, or fees beside tokens.
package budget

import (
	"slices"
	"sync"
)

// NearlySpent is the share of a limit past which little is left.
const NearlySpent = 0.8

// A Budget is safe for concurrent use. The zero value only counts.
type Budget struct {
	max    Limits
	isRun  bool
	parent *Budget

	mu                sync.Mutex // only the top budget's is used, for the whole tree
	counted           amount     // with estimates where a provider reported nothing
	reserved          amount     // set aside by calls under way
	estimated         bool       // counted holds an estimate
	refused           bool       // a call did not fit
	reported          Ledger
	recentReplyTokens int // the longest recent reply; it decays by a tenth with each new one
	runsInside        int // runs under way inside this budget, at any depth
	arrival           int // an outermost run's place in the queue, from 1; 0 before its first call

	// These are used only at the top of a tree.
	queue
	surcharge float64 // how far the cost that the provider last reported exceeded the list price
}

// Limits are the ceilings of one Budget. Zero means no limit.
type Limits struct {
	Cost   float64 // US dollars
	Tokens int     // input and output
	// AllowUnpriced lets a model without a price run inside Cost, uncounted.
	AllowUnpriced bool
}

// New returns a Budget of so many US dollars; 0 means no limit.
func New(dollars float64) *Budget { return &Budget{max: Limits{Cost: dollars}} }

// Part returns a Budget inside b with no limit of its own.
func (b *Budget) Part() *Budget { return &Budget{parent: b} }

// ForRun returns the Budget of one run inside b, which may be nil. Call EndRun on it
// when the run is over.
func (b *Budget) ForRun(limits Limits) *Budget {
	run := &Budget{parent: b, max: limits, isRun: true}
	defer run.lock().mu.Unlock()
	for level := b; level != nil; level = level.parent {
		level.runsInside++
	}
	return run
}

// EndRun takes b's run out of the queue, so that later runs no longer wait for it.
func (b *Budget) EndRun(completed bool) {
	top := b.lock()
	defer top.serveAndUnlock()
	for level := b.parent; level != nil; level = level.parent {
		level.runsInside--
	}
	top.runs = slices.DeleteFunc(top.runs, func(run *Budget) bool { return run == b })
	if completed && b.arrival > 0 {
		top.typicalRunCost = max(b.counted.cost, 0.9*top.typicalRunCost)
	}
}

// IsLimited reports whether b, or a budget that it is inside, has a limit.
func (b *Budget) IsLimited() bool { return slices.Collect(b.limited) != nil }

// LimitsCost is IsLimited for dollars.
func (b *Budget) LimitsCost() bool {
	return slices.ContainsFunc(slices.Collect(b.limited), func(level *Budget) bool { return level.max.Cost > 0 })
}

// RunLimits returns the limits of b's run. Those of an attempt or a sub-agent are
// its parent's.
func (b *Budget) RunLimits() Limits { return b.limitedRun().max }

// lock locks b's tree, and returns its top, whose mu the caller must unlock.
func (b *Budget) lock() *Budget {
	for b.parent != nil {
		b = b.parent
	}
	b.mu.Lock()
	return b
}

// limited yields each budget that has a limit, from b up to the top of its tree.
func (b *Budget) limited(yield func(*Budget) bool) {
	for level := b; level != nil; level = level.parent {
		hasLimit := level.max.Cost > 0 || level.max.Tokens > 0
		if hasLimit && !yield(level) {
			return
		}
	}
}

// limitedRun returns the innermost run that has a limit, or else b.
func (b *Budget) limitedRun() *Budget {
	for level := range b.limited {
		if level.isRun {
			return level
		}
	}
	return b
}

func (b *Budget) outermostRun() (run *Budget) {
	for level := b; level != nil; level = level.parent {
		if level.isRun {
			run = level
		}
	}
	return run
}

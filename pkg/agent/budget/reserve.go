package budget

import (
	"cmp"
	"context"
	"slices"

	"agentctl/pkg/llm"
)

// A Call describes a model call that is about to be made.
type Call struct {
	Model       llm.Model
	Options     llm.Options
	InputTokens int
	// RefusedCap, if set, is a length of reply that the model has refused before.
	RefusedCap int
	// Final means that the reply cannot be asked for again, so a share will not do.
	Final bool
	// Truncated, if set, is the reservation that cut this same reply short.
	Truncated *Reservation
}

// A Reservation is the part of each budget that one model call has set aside: its
// input, and so many tokens of reply. [Budget.Charge] frees it.
type Reservation struct {
	run      *Budget
	input    amount
	rate     float64 // dollars for a token of the reply
	least    int     // the shortest reply worth asking for
	most     int     // the longest that there can be
	needsAll bool    // the reply cannot be asked for again, so a share is not enough

	truncations int // how often the budget cut this reply short
	truncatedAt int // the tokens that it had the last time

	tokens   int
	gotAll   bool    // no wait could have brought more
	limiter  *Budget // the budget with the least room
	err      error
	answered chan struct{} // closed once tokens or err is set
}

// Reserve waits until call has its tokens in b, which is a run's. It returns an
// *ExceededError if the call will never fit, and the error of ctx if that ends first.
func (b *Budget) Reserve(ctx context.Context, call Call) (*Reservation, error) {
	r := newReservation(b, call)
	top := b.lock()
	r.input.cost *= 1 + top.surcharge
	r.rate *= 1 + top.surcharge
	top.enqueue(r)
	top.serveAndUnlock()

	select {
	case <-r.answered:
		if r.err != nil {
			return nil, r.err
		}
		return r, nil
	case <-ctx.Done():
		b.lock()
		top.waiting = slices.DeleteFunc(top.waiting, func(other *Reservation) bool { return other == r })
		r.resize(0)
		top.serveAndUnlock()
		return nil, ctx.Err()
	}
}

func newReservation(run *Budget, call Call) *Reservation {
	r := &Reservation{run: run, needsAll: call.Final, answered: make(chan struct{})}
	r.least = call.shortestReply()
	r.most = call.longestReply()
	if call.Truncated != nil {
		r.truncations = call.Truncated.truncations
		r.truncatedAt = call.Truncated.truncatedAt
	}
	usage := llm.Usage{InputTokens: call.InputTokens}
	if call.Model.Price != nil {
		price := call.Model.Price.For(call.InputTokens)
		r.rate = price.Output / 1e6
		if price.CacheWrite > price.Input {
			usage.CacheWriteTokens = call.InputTokens
		}
	}
	r.input = amountOf(usage, call.Model.Price)
	return r
}

// shortestReply returns the lowest cap that every vendor takes: 16 tokens, or 1,025 for a
// Claude that reasons.
func (c Call) shortestReply() int {
	if c.Options.Reasoning != "" && c.Options.Reasoning != llm.EffortOff {
		return 1025
	}
	return 16
}

func (c Call) longestReply() int {
	if c.Options.MaxTokens != 0 {
		return c.Options.MaxTokens
	}
	most := cmp.Or(c.Model.MaxOutputTokens, 128_000)
	if c.Model.ContextWindow > c.InputTokens {
		most = min(most, c.Model.ContextWindow-c.InputTokens)
	}
	if c.RefusedCap > 0 {
		most = min(most, c.RefusedCap)
	}
	return most
}

// Cap returns the tokens that the reply may have, and whether that is fewer than
// it could have without a budget.
func (r *Reservation) Cap() (tokens int, lowered bool) { return r.tokens, r.tokens < r.most }

// GotAll reports whether r got all that was left, so that no wait could have brought more.
func (r *Reservation) GotAll() bool { return r.gotAll }

// Covers reports whether a reply may be this long, and takes more of the budget if
// that is needed and free. The length is an estimate, so it may be 5% over.
func (r *Reservation) Covers(tokens int) bool {
	if tokens <= r.tokens+r.tokens/20 {
		return true
	}
	defer r.run.lock().mu.Unlock()
	most := 2 * tokens
	for level := range r.run.limited {
		room := level.room(r, level.reserved.minus(r.input))
		if r.tokens+room < most {
			most = r.tokens + room
			r.limiter = level
		}
	}
	if most < tokens {
		return false
	}
	r.resize(most)
	return true
}

// MarkTruncated notes that r has cut its reply short, and returns how often that
// reply has been cut. It comes before the call is charged.
func (r *Reservation) MarkTruncated() (times int) {
	r.truncatedAt = r.tokens
	r.truncations++
	return r.truncations
}

// CanGrow returns an *ExceededError unless the budget could hold a longer reply
// than the one that r has cut short.
func (r *Reservation) CanGrow() error {
	defer r.run.lock().mu.Unlock()
	r.most = unbounded
	return r.checkFits()
}

// Exceeded returns the *ExceededError of a reply that r has cut short, and that will
// not be asked for again.
func (r *Reservation) Exceeded() error {
	defer r.run.lock().mu.Unlock()
	return r.exceededError()
}

// exceededError says why the budget has no room for r. The caller holds the lock.
func (r *Reservation) exceededError() error {
	needed := r.sizeFor(max(r.least, r.truncatedAt+1))
	return r.limiter.exceeded(needed, r.truncations > 0)
}

// resize sets aside r's input and so many tokens; with 0, nothing.
func (r *Reservation) resize(tokens int) {
	before := r.sizeFor(r.tokens)
	after := r.sizeFor(tokens)
	for level := r.run; level != nil; level = level.parent {
		level.reserved = level.reserved.plus(after).minus(before)
		if level.reserved.tokens == 0 {
			level.reserved.cost = 0 // drop what rounding has left over
		}
	}
	r.tokens = tokens
}

func (r *Reservation) sizeFor(tokens int) amount {
	if tokens == 0 {
		return amount{}
	}
	return r.input.plus(amount{tokens, float64(tokens) * r.rate})
}

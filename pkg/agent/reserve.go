package agent

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"agentctl/pkg/llm"
)

const (
	unbounded = 1 << 30 // tokens
	// firstShare is the least that a reply is given before any has shown its length.
	firstShare = 1024
)

// A hold is the part of each budget that one model call has set aside: its input,
// and so many tokens of reply.
//
// A call that shares a budget takes only a share of it, so that many run at once. A
// reply that outgrows its share is paid for and lost, so shares follow the replies
// seen so far, and little is at stake before there are any.
type hold struct {
	run   *Budget
	input amount
	rate  float64 // dollars for a token of the reply
	// least is the shortest reply worth asking for, and most the longest there can be.
	least, most int
	// outgrown is the share that cut this reply before, and cuts how often one did.
	outgrown, cuts int
	whole          bool // it cannot be asked again, so a share will not do

	tokens  int
	isAll   bool // no wait could have brought more
	limiter *Budget
	err     error
	settled chan struct{}
}

// sharing is what the budget at the top of a tree knows of the calls within it.
type sharing struct {
	waiting []*hold   // by the age of their runs
	runs    []*Budget // those under way, oldest first
	begun   int
	runCost float64 // of the costlier runs that completed lately
	// markup is how far the cost that the provider last reported exceeded the list price.
	markup float64
}

// reserve waits until h has its tokens, or returns why it never will.
func (b *Budget) reserve(ctx context.Context, h *hold) error {
	top := b.lock()
	h.run, h.settled = b, make(chan struct{})
	h.input.cost, h.rate = h.input.cost*(1+top.markup), h.rate*(1+top.markup)
	if run := b.outermostRun(); run.age == 0 {
		top.begun++
		run.age, top.runs = top.begun, append(top.runs, run)
	}
	at, _ := slices.BinarySearchFunc(top.waiting, b.outermostRun().age+1, func(w *hold, age int) int { return w.run.outermostRun().age - age })
	top.waiting = slices.Insert(top.waiting, at, h)
	top.serveAndUnlock()

	select {
	case <-h.settled:
		return h.err
	case <-ctx.Done():
		b.lock()
		top.waiting = slices.DeleteFunc(top.waiting, func(w *hold) bool { return w == h })
		h.resize(0)
		top.serveAndUnlock()
		return interruption(ctx)
	}
}

// serveAndUnlock settles the waiting calls that it can. None overtakes an older one
// that waits for the same budget.
func (b *Budget) serveAndUnlock() {
	defer b.mu.Unlock()
	var jammed []*Budget
	yielding := false
	b.waiting = slices.DeleteFunc(b.waiting, func(h *hold) bool {
		for level := range h.run.limits {
			if slices.Contains(jammed, level) {
				return false
			}
		}
		// A nested run may hold the workspace that an older run waits for.
		nested := h.run != h.run.outermostRun()
		if yielding && !nested {
			return false
		}
		tokens, need, short := h.plan()
		switch {
		case h.err != nil:
		case short != nil:
			jammed = append(jammed, short)
			return false
		case !nested && b.maxCost > 0 && b != h.run && b.room(h, b.held.plus(b.promisedBefore(h.run))) < need:
			yielding = true
			return false
		default:
			h.resize(tokens)
		}
		close(h.settled)
		return true
	})
}

// plan returns the tokens that h can have and those that it needs, or a budget that
// is short until other calls end. It sets h.err if waiting cannot help.
func (h *hold) plan() (tokens, need int, short *Budget) {
	all := unbounded
	for level := range h.run.limits {
		if left := level.room(h, amount{}); left < all {
			all, h.limiter = left, level
		}
	}
	if all < min(max(h.least, h.outgrown+1), h.most) {
		h.err = h.refusal()
		return 0, 0, nil
	}
	tokens = min(all, h.most)
	for level := range h.run.limits {
		share, least := level.share(h)
		least, free := min(least, all, h.most), level.room(h, level.held)
		if free < least || share < 0 && level.held != (amount{}) {
			return 0, 0, level
		}
		tokens, need = min(tokens, free, max(share, least)), max(need, least)
	}
	if tokens < need { // another budget is short of what this one asks for
		return 0, 0, h.limiterOf(need)
	}
	h.isAll = tokens == all
	return tokens, need, nil
}

func (h *hold) limiterOf(tokens int) *Budget {
	for level := range h.run.limits {
		if level.room(h, level.held) < tokens {
			return level
		}
	}
	return nil
}

// share returns how many tokens h should have of b, and how many at the least. It is
// negative if enough is at stake already.
func (b *Budget) share(h *hold) (share, least int) {
	left, free := b.room(h, amount{}), b.room(h, b.held)
	switch {
	case b == h.run:
		return free, h.least
	case h.whole || h.cuts > 1 || h.cuts == 1 && b.longReply <= h.outgrown:
		return free, unbounded
	}
	least = max(h.least, 2*b.longReply, 64)
	switch {
	case b.isRun: // its few children share it
		share, least = free/3, max(least, firstShare)
	case b.longReply > 0:
		share = free / 64
	default:
		least = max(least, firstShare)
		if share = (free - left/4*3) / 16; 16*share < least {
			return -1, least
		}
	}
	// Round caps let a model's own limit be found in few refusals.
	return 1 << bits.Len(uint(max(share, 0))) / 2, least
}

// room returns how many tokens of h's reply fit in b beside its input and taken.
func (b *Budget) room(h *hold, taken amount) int {
	used, room := b.counted.plus(taken).plus(h.input), unbounded
	if b.maxTokens > 0 {
		room = b.maxTokens - used.tokens
	}
	switch dollars := b.maxCost*(1+1e-9) - used.cost; {
	case b.maxCost == 0:
	case dollars < 0:
		return -1
	case dollars < h.rate*float64(room):
		room = int(dollars / h.rate)
	}
	return room
}

// promisedBefore guesses what the runs older than run have yet to spend. Keeping that
// for them lets some runs finish, where an even split would leave all half done.
func (b *Budget) promisedBefore(run *Budget) (promised amount) {
	for _, older := range b.runs[:slices.Index(b.runs, run)] {
		expected := 8 * older.counted.cost
		if b.runCost > 0 {
			expected = max(b.runCost, 1.5*older.counted.cost)
		}
		promised.cost += max(0, expected-older.counted.cost-older.held.cost)
	}
	return promised
}

// resize sets aside h's input and so many tokens; with 0, nothing.
func (h *hold) resize(tokens int) {
	size := func(tokens int) amount {
		if tokens == 0 {
			return amount{}
		}
		return h.input.plus(amount{tokens, float64(tokens) * h.rate})
	}
	before, after := size(h.tokens), size(tokens)
	for level := h.run; level != nil; level = level.parent {
		if level.held = level.held.plus(after).plus(amount{-before.tokens, -before.cost}); level.held.tokens == 0 {
			level.held.cost = 0 // without the errors of rounding
		}
	}
	h.tokens = tokens
}

// covers reports whether a reply may be this long, and takes more of the budget if
// that is needed and free. The length is an estimate, so a little more is let by.
func (h *hold) covers(tokens int) bool {
	if tokens <= h.tokens+h.tokens/20 {
		return true
	}
	defer h.run.lock().mu.Unlock()
	most := 2 * tokens
	for level := range h.run.limits {
		if room := level.room(h, level.held.plus(amount{-h.input.tokens, -h.input.cost})); h.tokens+room < most {
			most, h.limiter = h.tokens+room, level
		}
	}
	if most < tokens {
		return false
	}
	h.resize(most)
	return true
}

// refusal says why the budget has no room for h.
func (h *hold) refusal() error {
	tokens := max(h.least, h.outgrown+1)
	return h.limiter.exceeded(h.input.plus(amount{tokens, float64(tokens) * h.rate}), h.cuts > 0)
}

// endRun frees what was kept for b's run.
func (b *Budget) endRun(completed bool) {
	top := b.lock()
	top.runs = slices.DeleteFunc(top.runs, func(run *Budget) bool { return run == b })
	if completed && b.age > 0 {
		top.runCost = max(b.counted.cost, 0.9*top.runCost)
	}
	top.serveAndUnlock()
}

func newHold(request llm.Request, model llm.Model, input int) *hold {
	// No vendor takes a cap under 16, and a Claude that reasons none under 1,025.
	h := &hold{least: 16, most: cmp.Or(request.MaxTokens, model.MaxOutputTokens, 128_000)}
	if model.ContextWindow > input && request.MaxTokens == 0 {
		h.most = min(h.most, model.ContextWindow-input)
	}
	if request.Reasoning != "" && request.Reasoning != llm.EffortOff {
		h.least = 1025
	}
	usage := llm.Usage{InputTokens: input}
	if model.Price != nil {
		price := model.Price.For(input)
		if h.rate = price.Output / 1e6; price.CacheWrite > price.Input {
			usage.CacheWriteTokens = input
		}
	}
	h.input = amountOf(usage, model.Price)
	return h
}

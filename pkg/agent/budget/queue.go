package budget

import (
	"math/bits"
	"slices"
)

const (
	unbounded = 1 << 30 // tokens
	// firstShare is the least that a reply is given before any has shown its length.
	firstShare = 1024
)

// A queue is what the budget at the top of a tree knows of the calls within it.
//
// A call that shares a budget takes only a share of it, so that many run at once. A
// reply that exceeds its share is paid for and lost, so shares follow the replies
// seen so far, and are small before there are any.
type queue struct {
	waiting []*Reservation // by the age of their runs
	runs    []*Budget      // those under way, oldest first
	begun   int
	runCost float64 // of the costlier runs that completed lately
	// markup is how far the cost that the provider last reported exceeded the list price.
	markup float64
}

// enqueue puts r behind the calls of its own run and of older ones.
func (q *queue) enqueue(r *Reservation) {
	run := r.run.outermostRun()
	if run.age == 0 {
		q.begun++
		run.age = q.begun
		q.runs = append(q.runs, run)
	}
	at, _ := slices.BinarySearchFunc(q.waiting, run.age+1, func(other *Reservation, age int) int {
		return other.run.outermostRun().age - age
	})
	q.waiting = slices.Insert(q.waiting, at, r)
}

// serveAndUnlock settles the waiting calls that it can. None overtakes an older one
// that waits for the same budget.
func (b *Budget) serveAndUnlock() {
	defer b.mu.Unlock()
	var jammed []*Budget
	yielding := false
	b.waiting = slices.DeleteFunc(b.waiting, func(r *Reservation) bool {
		for level := range r.run.limited {
			if slices.Contains(jammed, level) {
				return false
			}
		}
		// A nested run may hold the workspace that an older run waits for.
		nested := r.run != r.run.outermostRun()
		if yielding && !nested {
			return false
		}
		tokens, need, short := r.plan()
		switch {
		case r.err != nil:
		case short != nil:
			jammed = append(jammed, short)
			return false
		case !nested && b.max.Cost > 0 && b != r.run && b.room(r, b.held.plus(b.promisedBefore(r.run))) < need:
			yielding = true
			return false
		default:
			r.resize(tokens)
		}
		close(r.settled)
		return true
	})
}

// plan returns the tokens that r can have and those that it needs, or a budget that
// is short until other calls end. It sets r.err if waiting cannot help.
func (r *Reservation) plan() (tokens, need int, short *Budget) {
	all := unbounded
	for level := range r.run.limited {
		if left := level.room(r, amount{}); left < all {
			all = left
			r.limiter = level
		}
	}
	if all < min(max(r.least, r.truncatedAt+1), r.most) {
		r.err = r.refusal()
		return 0, 0, nil
	}
	tokens = min(all, r.most)
	for level := range r.run.limited {
		share, least := level.share(r)
		least = min(least, all, r.most)
		free := level.room(r, level.held)
		if free < least || share < 0 && level.held != (amount{}) {
			return 0, 0, level
		}
		tokens = min(tokens, free, max(share, least))
		need = max(need, least)
	}
	if tokens < need { // another budget is short of what this one asks for
		return 0, 0, r.limiterOf(need)
	}
	r.isAll = tokens == all
	return tokens, need, nil
}

func (r *Reservation) limiterOf(tokens int) *Budget {
	for level := range r.run.limited {
		if level.room(r, level.held) < tokens {
			return level
		}
	}
	return nil
}

// share returns how many tokens r should have of b, and how many at the least. It is
// negative if enough is at stake already.
func (b *Budget) share(r *Reservation) (share, least int) {
	left := b.room(r, amount{})
	free := b.room(r, b.held)
	switch {
	case b == r.run:
		return free, r.least
	case r.whole || r.truncations > 1 || r.truncations == 1 && b.longReply <= r.truncatedAt:
		return free, unbounded
	}
	least = max(r.least, 2*b.longReply, 64)
	switch {
	case b.isRun: // its few children share it
		share = free / 3
		least = max(least, firstShare)
	case b.longReply > 0:
		share = free / 64
	default:
		least = max(least, firstShare)
		share = (free - left/4*3) / 16
		if 16*share < least {
			return -1, least
		}
	}
	// Round caps let a model's own limit be found in few refusals.
	return 1 << bits.Len(uint(max(share, 0))) / 2, least
}

// room returns how many tokens of r's reply fit in b beside its input and taken.
func (b *Budget) room(r *Reservation, taken amount) int {
	used := b.counted.plus(taken).plus(r.input)
	room := unbounded
	if b.max.Tokens > 0 {
		room = b.max.Tokens - used.tokens
	}
	switch dollars := b.max.Cost*(1+1e-9) - used.cost; {
	case b.max.Cost == 0:
	case dollars < 0:
		return -1
	case dollars < r.rate*float64(room):
		room = int(dollars / r.rate)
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

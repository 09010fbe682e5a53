package budget

import "math/bits"

// Calls that share a budget get equal shares of what is left of it, so that many run
// at once. A reply that exceeds its share is paid for and lost, so no share is less
// than recent replies have needed.
const (
	// A budget has at least so many shares, for the runs that are yet to start.
	fewestSharesOfRun  = 4 // among its attempts and sub-agents
	fewestSharesOfMany = 128
	// sharesForEachRun leaves room for calls that need more than one.
	sharesForEachRun = 2

	// Before the first reply has shown its length, a share is at least firstShare tokens,
	// and the runs of a batch may reserve only firstPortion of their budget.
	firstShare   = 1024
	firstPortion = 0.25

	smallestShare = 64      // tokens
	unbounded     = 1 << 30 // tokens
)

// An offer is how many tokens a reply can have now.
type offer struct {
	tokens int
	least  int  // with fewer, it is better to wait
	gotAll bool // no wait could bring more
	// awaits, if set, is a budget that has too little free until other calls end.
	awaits *Budget
}

// checkFits returns an *ExceededError if r would not fit even with no other call under way.
func (r *Reservation) checkFits() error {
	shortest := min(max(r.least, r.truncatedAt+1), r.most)
	if r.left() < shortest {
		return r.exceededError()
	}
	return nil
}

// left returns the tokens that r could have with no other call under way, and notes
// which budget sets that bound.
func (r *Reservation) left() int {
	left := unbounded
	for level := range r.run.limited {
		if room := level.room(r, amount{}); room < left {
			left = room
			r.limiter = level
		}
	}
	return left
}

func (r *Reservation) offer() offer {
	left := r.left()
	most := min(left, r.most)
	least := 0
	for level := range r.run.limited {
		least = max(least, level.leastShare(r))
	}
	least = min(least, most)

	tokens := most
	for level := range r.run.limited {
		free := level.free(r)
		if free < least {
			return offer{awaits: level}
		}
		tokens = min(tokens, free, max(least, level.equalShare(r)))
	}
	return offer{tokens: tokens, least: least, gotAll: tokens == left}
}

// leastShare returns the fewest tokens of b with which r is worth sending.
func (b *Budget) leastShare(r *Reservation) int {
	switch {
	case b == r.run: // it shares this one with nobody
		return r.least
	case r.needsAll || r.truncations > 0:
		return unbounded
	case b.recentReplyTokens == 0:
		return max(r.least, firstShare)
	}
	return max(r.least, 2*b.recentReplyTokens, smallestShare)
}

// equalShare returns the tokens of one share of b.
func (b *Budget) equalShare(r *Reservation) int {
	left := b.room(r, amount{})
	if b == r.run {
		return left
	}
	fewest := fewestSharesOfMany
	if b.isRun {
		fewest = fewestSharesOfRun
	}
	share := left / max(fewest, sharesForEachRun*b.runsInside)
	// Round down to a power of two. A model refuses a cap above its own limit, and with
	// few distinct caps that limit is learned in few refusals.
	return (1 << bits.Len(uint(share))) / 2
}

// free returns the tokens of b that r may take beside the calls under way.
func (b *Budget) free(r *Reservation) int {
	taken := b.reserved
	hasNoReplyYet := !b.isRun && b.recentReplyTokens == 0
	if hasNoReplyYet && b.reserved != (amount{}) {
		taken.cost += (1 - firstPortion) * (b.max.Cost - b.counted.cost)
	}
	return b.room(r, taken)
}

// room returns how many tokens of r's reply fit in b, after r's input and the amount taken.
// It is negative if even the input does not fit.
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

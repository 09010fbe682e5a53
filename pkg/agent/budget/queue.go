package budget

import "slices"

// What a run is expected to cost in all, as a multiple of what it has cost so far.
const (
	growthOfFirstRuns = 8 // until one has completed
	growthOfLongRuns  = 1.5
)

// A queue holds the calls that wait for their part of a budget. The top of a tree has
// the only one. Runs are served in the order of their first calls.
type queue struct {
	waiting        []*Reservation
	runs           []*Budget // the outermost runs under way, oldest first
	arrivals       int
	typicalRunCost float64 // the highest recent cost of a completed run; it decays by a tenth
}

// enqueue puts r behind the calls of its own run and of older ones.
func (q *queue) enqueue(r *Reservation) {
	run := r.run.outermostRun()
	if run.arrival == 0 {
		q.arrivals++
		run.arrival = q.arrivals
		q.runs = append(q.runs, run)
	}
	at, _ := slices.BinarySearchFunc(q.waiting, run.arrival+1, func(other *Reservation, arrival int) int {
		return other.run.outermostRun().arrival - arrival
	})
	q.waiting = slices.Insert(q.waiting, at, r)
}

// serveAndUnlock answers the waiting calls that it can, in order.
func (b *Budget) serveAndUnlock() {
	defer b.mu.Unlock()
	var pass servingPass
	b.waiting = slices.DeleteFunc(b.waiting, func(r *Reservation) bool { return pass.serve(b, r) })
}

// A servingPass remembers what earlier calls wait for, so that no later one overtakes them.
type servingPass struct {
	awaited         []*Budget // the budgets that have too little free
	awaitsOlderRuns bool      // a run waits for older runs to end
}

// serve grants or refuses r, or reports false if r must wait.
func (p *servingPass) serve(top *Budget, r *Reservation) (isAnswered bool) {
	if p.isBehindAnother(r) {
		return false
	}
	r.err = r.checkFits()
	if r.err != nil {
		close(r.answered)
		return true
	}
	offer := r.offer()
	if offer.awaits != nil {
		p.awaited = append(p.awaited, offer.awaits)
		return false
	}
	if r.mayWaitForOlderRuns() && top.isNeededByOlderRuns(r, offer.least) {
		p.awaitsOlderRuns = true
		return false
	}
	r.gotAll = offer.gotAll
	r.resize(offer.tokens)
	close(r.answered)
	return true
}

func (p *servingPass) isBehindAnother(r *Reservation) bool {
	for level := range r.run.limited {
		if slices.Contains(p.awaited, level) {
			return true
		}
	}
	return p.awaitsOlderRuns && r.mayWaitForOlderRuns()
}

// mayWaitForOlderRuns is false for a nested run. It may hold the lock of a workspace that
// an older run needs, and the two would deadlock.
func (r *Reservation) mayWaitForOlderRuns() bool { return r.run == r.run.outermostRun() }

// isNeededByOlderRuns reports whether giving r so many tokens would leave older runs too little
// to finish. If r waits then, some runs complete; otherwise all would stop half way.
func (b *Budget) isNeededByOlderRuns(r *Reservation, tokens int) bool {
	if b.max.Cost == 0 || b == r.run {
		return false
	}
	taken := b.reserved
	for _, older := range b.runs[:slices.Index(b.runs, r.run)] {
		taken.cost += max(0, b.expectedCost(older)-older.counted.cost-older.reserved.cost)
	}
	return b.room(r, taken) < tokens
}

func (q *queue) expectedCost(run *Budget) float64 {
	if q.typicalRunCost == 0 {
		return growthOfFirstRuns * run.counted.cost
	}
	return max(q.typicalRunCost, growthOfLongRuns*run.counted.cost)
}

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
	waiting []*Reservation
	runs    []*Budget // the outermost ones under way, oldest first
	begun   int
	runCost float64 // of the costlier runs that completed lately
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

// serveAndUnlock answers the waiting calls that it can, in order.
func (b *Budget) serveAndUnlock() {
	defer b.mu.Unlock()
	var pass servingPass
	b.waiting = slices.DeleteFunc(b.waiting, func(r *Reservation) bool { return pass.serve(b, r) })
}

// A servingPass remembers what earlier calls wait for, so that no later one overtakes them.
type servingPass struct {
	awaited      []*Budget // those with too little free
	awaitsElders bool      // a run waits for older runs to end
}

// serve grants or refuses r, or reports false if r must wait.
func (p *servingPass) serve(top *Budget, r *Reservation) (answered bool) {
	if p.isBehindAnother(r) {
		return false
	}
	if r.err = r.checkFits(); r.err != nil {
		close(r.settled)
		return true
	}
	offer := r.offer()
	if offer.awaits != nil {
		p.awaited = append(p.awaited, offer.awaits)
		return false
	}
	if r.mayWaitForElders() && top.isNeededByElders(r, offer.least) {
		p.awaitsElders = true
		return false
	}
	r.isAll = offer.isAll
	r.resize(offer.tokens)
	close(r.settled)
	return true
}

func (p *servingPass) isBehindAnother(r *Reservation) bool {
	for level := range r.run.limited {
		if slices.Contains(p.awaited, level) {
			return true
		}
	}
	return p.awaitsElders && r.mayWaitForElders()
}

// mayWaitForElders is false for a nested run, which may hold the workspace that an older run needs.
func (r *Reservation) mayWaitForElders() bool { return r.run == r.run.outermostRun() }

// isNeededByElders reports whether so many tokens for r would leave older runs too little
// to finish. To wait then lets some runs complete, where else all would get half way.
func (b *Budget) isNeededByElders(r *Reservation, tokens int) bool {
	if b.max.Cost == 0 || b == r.run {
		return false
	}
	taken := b.held
	for _, elder := range b.runs[:slices.Index(b.runs, r.run)] {
		taken.cost += max(0, b.expectedCost(elder)-elder.counted.cost-elder.held.cost)
	}
	return b.room(r, taken) < tokens
}

func (q *queue) expectedCost(run *Budget) float64 {
	if q.runCost == 0 {
		return growthOfFirstRuns * run.counted.cost
	}
	return max(q.runCost, growthOfLongRuns*run.counted.cost)
}

package budget

import "agentctl/pkg/llm"

// A Charge is what one model call has used.
type Charge struct {
	Price       *llm.Price
	Reservation *Reservation // nil if nothing was set aside
	Reported    *llm.Usage   // by the provider; nil if it gave no count
	Estimate    llm.Usage
	Whole       bool // the reply came to its end
	Cancelled   bool // by us: by the budget, or because another attempt won
}

// usage prefers the provider's count to the estimate. But the count for a reply that broke
// off may date from its start, so one far below the estimate is not believed.
func (c Charge) usage() (usage llm.Usage, estimated bool) {
	if c.Reported == nil {
		return c.Estimate, true
	}
	usage = *c.Reported
	if c.Whole || usage.ReportedCost != 0 {
		return usage, false
	}
	if usage.OutputTokens < c.Estimate.OutputTokens/2 {
		usage.OutputTokens = c.Estimate.OutputTokens
		return usage, true
	}
	return usage, false
}

// Charge counts a call that has ended, and frees its reservation.
func (b *Budget) Charge(c Charge) {
	usage, estimated := c.usage()
	spent := amountOf(usage, c.Price)
	top := b.lock()
	defer top.serveAndUnlock()
	if c.Reservation != nil {
		c.Reservation.resize(0)
	}
	top.learnMarkup(usage, c.Price)
	for level := b; level != nil; level = level.parent {
		level.counted = level.counted.plus(spent)
		if estimated && spent.cost > 0 {
			level.estimated = true
		}
		level.reported.Add(c)
		if c.Whole && !c.Cancelled {
			level.recentReplyTokens = max(usage.OutputTokens, level.recentReplyTokens*9/10, 1)
		}
	}
}

// learnMarkup notes how far a reported cost is above the list price, as a gateway's may be.
// Later calls reserve that much more.
func (b *Budget) learnMarkup(usage llm.Usage, price *llm.Price) {
	reported := usage.ReportedCost
	if reported <= 0 || price == nil {
		return
	}
	usage.ReportedCost = 0
	if listed := price.Cost(usage); listed > 0 {
		b.surcharge = max(0, reported/listed-1)
	}
}

// AddEarlier counts dollars that an earlier process spent on the same job.
func (b *Budget) AddEarlier(dollars float64) {
	defer b.lock().mu.Unlock()
	for level := b; level != nil; level = level.parent {
		level.counted.cost += dollars
	}
}

// Spent returns the cost so far in US dollars, and whether any of it is an estimate.
func (b *Budget) Spent() (dollars float64, estimated bool) {
	defer b.lock().mu.Unlock()
	return b.counted.cost, b.estimated
}

// Reported returns what providers have reported for the calls inside b.
func (b *Budget) Reported() Spend {
	defer b.lock().mu.Unlock()
	return b.reported.Total()
}

type amount struct {
	tokens int
	cost   float64
}

func amountOf(usage llm.Usage, price *llm.Price) amount {
	a := amount{tokens: usage.InputTokens + usage.OutputTokens, cost: usage.ReportedCost}
	if price != nil {
		a.cost = price.Cost(usage)
	}
	return a
}

func (a amount) plus(b amount) amount { return amount{a.tokens + b.tokens, a.cost + b.cost} }

func (a amount) minus(b amount) amount { return amount{a.tokens - b.tokens, a.cost - b.cost} }

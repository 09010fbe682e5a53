package budget

import (
	"math"

	"agentctl/pkg/llm"
)

// Spend is what model calls have used, failed tries and compaction included.
type Spend struct {
	Usage *llm.Usage `json:"usage"` // nil if unknown
	Cost  *float64   `json:"cost"`  // US dollars; nil if unknown
}

// Plus returns the sum of s and other, which is unknown if either is.
func (s Spend) Plus(other Spend) (sum Spend) {
	if s.Usage != nil && other.Usage != nil {
		sum.Usage = new(s.Usage.Plus(*other.Usage))
	}
	if s.Cost != nil && other.Cost != nil {
		sum.Cost = knownCost(*s.Cost + *other.Cost)
	}
	return sum
}

// A Ledger adds up what providers report. Cancelled calls report no usage, so
// theirs is estimated.
type Ledger struct {
	usage llm.Usage
	cost  float64

	reported     bool
	usageMissing bool
	costMissing  bool
}

// Add enters one call. A whole reply without usage makes the total unknown,
// but a failed call without usage is most often a free one.
func (l *Ledger) Add(c Charge) {
	if c.Cancelled {
		usage, _ := c.usage()
		c.Reported = &usage
	}
	if c.Reported == nil {
		l.usageMissing = l.usageMissing || c.Whole
		return
	}
	l.reported = true
	l.usage = l.usage.Plus(*c.Reported)
	l.cost += amountOf(*c.Reported, c.Price).cost
	if c.Price == nil && c.Reported.ReportedCost == 0 {
		l.costMissing = true
	}
}

// Total returns the sum of the calls so far.
func (l *Ledger) Total() (spend Spend) {
	if l.reported && !l.usageMissing {
		spend.Usage = new(l.usage)
		if !l.costMissing {
			spend.Cost = knownCost(l.cost)
		}
	}
	return spend
}

// knownCost returns nil for a cost that an absurd price has made infinite, since JSON
// has no such number.
func knownCost(dollars float64) *float64 {
	if math.IsInf(dollars, 0) || math.IsNaN(dollars) {
		return nil
	}
	return &dollars
}

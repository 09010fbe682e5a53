package agent

import "agentctl/pkg/llm"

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
		sum.Cost = new(*s.Cost + *other.Cost)
	}
	return sum
}

// A ledger adds up what providers report. It estimates only a reply that we cut.
// Else the very call that stopped a run would be missing, or every attempt that lost.
type ledger struct {
	usage llm.Usage
	cost  float64

	reported                  bool
	usageMissing, costMissing bool
}

// add enters one call. A whole reply without usage makes the total unknown,
// but a failed call without usage is most often a free one.
func (l *ledger) add(c charge) {
	if c.cut {
		usage, _ := c.usage()
		c.reported = &usage
	}
	if c.reported == nil {
		l.usageMissing = l.usageMissing || c.whole
		return
	}
	l.reported, l.usage = true, l.usage.Plus(*c.reported)
	l.cost += amountOf(*c.reported, c.price).cost
	l.costMissing = l.costMissing || c.price == nil && c.reported.ReportedCost == 0
}

func (l *ledger) total() (spend Spend) {
	if l.reported && !l.usageMissing {
		spend.Usage = new(l.usage)
		if !l.costMissing {
			spend.Cost = new(l.cost)
		}
	}
	return spend
}

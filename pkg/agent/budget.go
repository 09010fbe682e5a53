package agent

import (
	"fmt"

	"agentctl/pkg/llm"
)

// A ledger adds up what providers report. Unlike a budget it never estimates.
type ledger struct {
	usage llm.Usage
	cost  float64

	reported                  bool
	usageMissing, costMissing bool
}

// add enters one call. A whole reply without usage makes the total unknown,
// but a failed call without usage is most often a free one.
func (l *ledger) add(usage *llm.Usage, price *llm.Price, whole bool) {
	if usage == nil {
		l.usageMissing = l.usageMissing || whole
		return
	}
	l.reported, l.usage = true, l.usage.Plus(*usage)
	if price == nil {
		l.costMissing = true
	} else {
		l.cost += price.Cost(*usage)
	}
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

const warnAtShare = 0.8

// A budget holds a run to MaxTotalTokens and MaxCost.
type budget struct {
	Limits
	tokens int
	cost   float64
	warned bool
}

func (b budget) plus(usage llm.Usage, price *llm.Price) budget {
	b.tokens += usage.InputTokens + usage.OutputTokens
	if price != nil {
		b.cost += price.Cost(usage)
	}
	return b
}

// tightest returns the limit of which the largest share is used.
func (b budget) tightest() (share float64, code Code) {
	if b.MaxTotalTokens > 0 {
		share, code = float64(b.tokens)/float64(b.MaxTotalTokens), CodeMaxTotalTokens
	}
	if b.MaxCost > 0 && b.cost/b.MaxCost > share {
		share, code = b.cost/b.MaxCost, CodeMaxCost
	}
	return share, code
}

func (b budget) describe(limit Code) string {
	if limit == CodeMaxCost {
		return fmt.Sprintf("$%.4g against --max-cost %g", b.cost, b.MaxCost)
	}
	return fmt.Sprintf("%d tokens against --max-total-tokens %d", b.tokens, b.MaxTotalTokens)
}

// allow returns an error if usage on top of what is spent breaks a limit.
func (b budget) allow(usage llm.Usage, price *llm.Price) error {
	after := b.plus(usage, price)
	if share, limit := after.tightest(); share > 1 {
		return Errorf(limit, "going on would take at least %s; raise the limit or give a smaller task", after.describe(limit))
	}
	return nil
}

// charge counts a call against the budget, and warns when little or none is left.
func (r *run) charge(usage llm.Usage) {
	r.budget = r.budget.plus(usage, r.model().Price)
	switch share, limit := r.budget.tightest(); {
	case share > 1:
		r.warn(CodeBudget, "the last reply crossed the budget: "+r.budget.describe(limit))
	case share >= warnAtShare && !r.budget.warned:
		r.budget.warned = true
		r.warn(CodeBudget, "most of the budget is used: "+r.budget.describe(limit))
	}
}

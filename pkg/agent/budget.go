package agent

import (
	"context"
	"fmt"
	"sync"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

const warnAtShare = 0.8

// A Budget counts what model calls use, and bounds it. Give one to many tasks, and
// their runs share it. It is safe for concurrent use; the zero value only counts.
//
// Each run has a budget of its own, for its Limits, inside that of its Task. A run
// that a tool starts is inside the budget of the tool's run.
type Budget struct {
	maxCost    float64
	maxTokens  int
	costOption string // what a message calls maxCost
	parent     *Budget

	mu       sync.Mutex
	counted  amount // with estimates where a provider reported nothing
	guessed  bool
	reported ledger
}

type amount struct {
	tokens int
	cost   float64
}

func amountOf(usage llm.Usage, price *llm.Price) amount {
	a := amount{tokens: usage.InputTokens + usage.OutputTokens}
	if price != nil {
		a.cost = price.Cost(usage)
	}
	return a
}

func (a amount) plus(b amount) amount { return amount{a.tokens + b.tokens, a.cost + b.cost} }

// NewBudget returns a Budget of so many US dollars; 0 means no limit.
func NewBudget(dollars float64) *Budget { return &Budget{maxCost: dollars, costOption: "Budget"} }

// Part returns a Budget inside b with no limit of its own, to count one task's share.
func (b *Budget) Part() *Budget { return &Budget{parent: b} }

// forRun returns a Budget inside b, which may be nil.
func (b *Budget) forRun(limits Limits) *Budget {
	return &Budget{parent: b, maxCost: limits.MaxCost, maxTokens: limits.MaxTotalTokens, costOption: "MaxCost"}
}

// Spent returns the cost so far in US dollars, and whether any of it is an estimate.
func (b *Budget) Spent() (dollars float64, estimated bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.counted.cost, b.guessed
}

// AddEarlier counts dollars that an earlier process spent on the same job.
func (b *Budget) AddEarlier(dollars float64) {
	b.update(func(b *Budget) { b.counted.cost += dollars })
}

// Admit returns an error once no further run should start.
func (b *Budget) Admit() error {
	if spent, _ := b.Spent(); b.maxCost > 0 && spent >= b.maxCost {
		return Errorf(CodeMaxCost, "$%.4g is spent of %s %g, so no more runs start; raise it to go on", spent, option.Name(b.costOption), b.maxCost)
	}
	return nil
}

// CanCount returns an error if b bounds the cost, and a model of config has no price.
func (b *Budget) CanCount(config Config) error {
	for ; b != nil; b = b.parent {
		for i, model := range config.models() {
			if b.maxCost == 0 || model.Price != nil {
				continue
			}
			advice := "give " + option.With("Price", "IN,OUT")
			if i > 0 { // that option is the first model's
				advice = "name another " + option.Name("Fallbacks") + ", or give its provider a price in a config file"
			}
			if b.costOption == "MaxCost" {
				advice += " or use " + option.Name("MaxTotalTokens")
			}
			return Errorf(CodeUsage, "%s needs the price of %s, which is not known; %s", option.Name(b.costOption), model.Name, advice)
		}
	}
	return nil
}

// update changes b and each budget that it is inside.
func (b *Budget) update(change func(*Budget)) {
	for ; b != nil; b = b.parent {
		b.mu.Lock()
		change(b)
		b.mu.Unlock()
	}
}

// A charge is one model call.
type charge struct {
	price    *llm.Price
	reported *llm.Usage
	estimate llm.Usage // counts if none was reported
	whole    bool      // the reply came to its end
}

func (b *Budget) charge(c charge) {
	usage := c.estimate
	if c.reported != nil {
		usage = *c.reported
	}
	spent := amountOf(usage, c.price)
	b.update(func(b *Budget) {
		b.counted = b.counted.plus(spent)
		b.guessed = b.guessed || c.reported == nil && spent.cost > 0
		b.reported.add(c)
	})
}

func (b *Budget) spend() Spend {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reported.total()
}

// tightest returns the limit of which the largest share would be used after more.
func (b *Budget) tightest(more amount) (share float64, code Code, describe func() string) {
	b.mu.Lock()
	after := b.counted.plus(more)
	b.mu.Unlock()
	if b.maxTokens > 0 {
		share, code = float64(after.tokens)/float64(b.maxTokens), CodeMaxTotalTokens
	}
	if b.maxCost > 0 && after.cost/b.maxCost > share {
		share, code = after.cost/b.maxCost, CodeMaxCost
	}
	return share, code, func() string {
		if code == CodeMaxCost {
			return fmt.Sprintf("$%.4g against %s %g", after.cost, option.Name(b.costOption), b.maxCost)
		}
		return fmt.Sprintf("%d tokens against %s %d", after.tokens, option.Name("MaxTotalTokens"), b.maxTokens)
	}
}

// allow returns an error if more on top of what is spent breaks the limit of a run.
func (b *Budget) allow(more amount) error {
	for ; b != nil; b = b.parent {
		if share, limit, describe := b.tightest(more); share > 1 && b.costOption == "MaxCost" {
			return Errorf(limit, "going on would take at least %s; raise the limit or give a smaller task", describe())
		}
	}
	return nil
}

type budgetKey struct{}

func budgetOf(ctx context.Context) *Budget {
	b, _ := ctx.Value(budgetKey{}).(*Budget)
	return b
}

// pay counts a call against the run's budget, and warns when little or none is left.
func (r *run) pay(c charge) {
	r.budget.charge(c)
	r.stepSpent.add(c)
	switch share, _, describe := r.budget.tightest(amount{}); {
	case c.reported == nil && c.estimate == llm.Usage{}:
	case share > 1:
		r.warn(CodeBudget, "the last reply crossed the budget: "+describe())
	case share >= warnAtShare && !r.budgetWarned:
		r.budgetWarned = true
		r.warn(CodeBudget, "most of the budget is used: "+describe())
	}
}

package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

const warnAtShare = 0.8

// ErrBudgetSpent is in the error of a run that its Task's Budget stopped, as
// opposed to its own Limits.
var ErrBudgetSpent = errors.New("the shared budget is spent")

// A Budget counts what model calls use, and is a ceiling on it. Give one to many
// tasks, and their runs share it: when it runs short, later runs wait for earlier
// ones. It is safe for concurrent use; the zero value only counts.
//
// Each run has a budget of its own, for its Limits, inside that of its Task. A run
// that a tool starts is inside the budget of the tool's run.
type Budget struct {
	maxCost   float64
	maxTokens int
	isRun     bool
	parent    *Budget

	mu        sync.Mutex // only the top budget's is used, for the whole tree
	counted   amount     // with estimates where a provider reported nothing
	held      amount     // by calls under way
	guessed   bool
	refused   bool // a call did not fit
	reported  ledger
	longReply int // tokens of the longer replies of late
	age       int // of an outermost run: its place among those that made a call
	sharing
}

type amount struct {
	tokens int
	cost   float64
}

func amountOf(usage llm.Usage, price *llm.Price) amount {
	a := amount{tokens: usage.InputTokens + usage.OutputTokens}
	if a.cost = usage.ReportedCost; price != nil {
		a.cost = price.Cost(usage)
	}
	return a
}

func (a amount) plus(b amount) amount { return amount{a.tokens + b.tokens, a.cost + b.cost} }

// NewBudget returns a Budget of so many US dollars; 0 means no limit.
func NewBudget(dollars float64) *Budget { return &Budget{maxCost: dollars} }

// Part returns a Budget inside b with no limit of its own, to count one task's share.
func (b *Budget) Part() *Budget { return &Budget{parent: b} }

// forRun returns a Budget inside b, which may be nil.
func (b *Budget) forRun(limits Limits) *Budget {
	return &Budget{parent: b, maxCost: limits.MaxCost, maxTokens: limits.MaxTotalTokens, isRun: true}
}

// Spent returns the cost so far in US dollars, and whether any of it is an estimate.
func (b *Budget) Spent() (dollars float64, estimated bool) {
	defer b.lock().mu.Unlock()
	return b.counted.cost, b.guessed
}

// AddEarlier counts dollars that an earlier process spent on the same job.
func (b *Budget) AddEarlier(dollars float64) {
	defer b.lock().mu.Unlock()
	for ; b != nil; b = b.parent {
		b.counted.cost += dollars
	}
}

// Admit returns an error once no further run should start.
func (b *Budget) Admit() error {
	defer b.lock().mu.Unlock()
	if spent := b.counted.cost; b.maxCost > 0 && (spent >= b.maxCost || b.refused && spent >= warnAtShare*b.maxCost) {
		return Errorf(CodeMaxCost, "$%.4g is spent of %s %g, so no more runs start; raise it to go on", spent, b.costOption(), b.maxCost)
	}
	return nil
}

// CanCount returns an error if b bounds the cost, and a model of config has no price.
func (b *Budget) CanCount(config Config) error {
	models := config.models()
	for _, s := range config.SubAgents {
		if s.Model != nil {
			models = append(models, *s.Model)
		}
	}
	for ; b != nil; b = b.parent {
		for i, model := range models {
			if b.maxCost == 0 || model.Price != nil {
				continue
			}
			advice := "give " + option.With("Price", "IN,OUT")
			if i > 0 { // that option is the first model's
				advice = "name another model, or give its provider a price in a config file"
			}
			if b.isRun {
				advice += " or use " + option.Name("MaxTotalTokens")
			}
			return Errorf(CodeUsage, "%s needs the price of %s, which is not known; %s", b.costOption(), model.Name, advice)
		}
	}
	return nil
}

func (b *Budget) costOption() string {
	if b.isRun {
		return option.Name("MaxCost")
	}
	return option.Name("Budget")
}

// lock locks b's tree, and returns its top.
func (b *Budget) lock() *Budget {
	for b.parent != nil {
		b = b.parent
	}
	b.mu.Lock()
	return b
}

// limits yields those that have a limit, of b and the budgets that it is inside.
func (b *Budget) limits(yield func(*Budget) bool) {
	for ; b != nil; b = b.parent {
		if (b.maxCost > 0 || b.maxTokens > 0) && !yield(b) {
			return
		}
	}
}

func (b *Budget) isLimited() bool { return slices.Collect(b.limits) != nil }

// runLimit returns the budget that has the Limits of b's run. Those of an attempt or
// a sub-agent are its parent's.
func (b *Budget) runLimit() *Budget {
	for level := range b.limits {
		if level.isRun {
			return level
		}
	}
	return b
}

func (b *Budget) outermostRun() (run *Budget) {
	for ; b != nil; b = b.parent {
		if b.isRun {
			run = b
		}
	}
	return run
}

// A charge is one model call.
type charge struct {
	price    *llm.Price
	hold     *hold // nil if nothing was set aside
	reported *llm.Usage
	estimate llm.Usage
	whole    bool // the reply came to its end
	cut      bool // by us: by the budget, or because another attempt won
}

// usage prefers the provider's count. That of a broken reply may date from its start.
func (c charge) usage() (usage llm.Usage, guessed bool) {
	if c.reported == nil {
		return c.estimate, true
	}
	if usage = *c.reported; !c.whole && usage.ReportedCost == 0 && usage.OutputTokens < c.estimate.OutputTokens/2 {
		usage.OutputTokens = c.estimate.OutputTokens
		return usage, true
	}
	return usage, false
}

func (b *Budget) charge(c charge) {
	usage, guessed := c.usage()
	spent := amountOf(usage, c.price)
	top := b.lock()
	defer top.serveAndUnlock()
	if c.hold != nil {
		c.hold.resize(0)
	}
	if reported := usage.ReportedCost; reported > 0 && c.price != nil {
		if usage.ReportedCost = 0; c.price.Cost(usage) > 0 {
			top.markup = max(0, reported/c.price.Cost(usage)-1)
		}
	}
	for ; b != nil; b = b.parent {
		b.counted = b.counted.plus(spent)
		b.guessed = b.guessed || guessed && spent.cost > 0
		b.reported.add(c)
		if c.whole && !c.cut {
			b.longReply = max(usage.OutputTokens, b.longReply*9/10, 1)
		}
	}
}

func (b *Budget) spend() Spend {
	defer b.lock().mu.Unlock()
	return b.reported.total()
}

// tightest returns the limit of which the largest share would be used after more.
func (b *Budget) tightest(more amount) (share float64, code Code, describe func() string) {
	after := b.counted.plus(more)
	if b.maxTokens > 0 {
		share, code = float64(after.tokens)/float64(b.maxTokens), CodeMaxTotalTokens
	}
	if b.maxCost > 0 && after.cost/b.maxCost > share {
		share, code = after.cost/b.maxCost, CodeMaxCost
	}
	return share, code, func() string {
		if code == CodeMaxCost {
			return fmt.Sprintf("$%.6g against %s %g", after.cost, b.costOption(), b.maxCost)
		}
		return fmt.Sprintf("%d tokens against %s %d", after.tokens, option.Name("MaxTotalTokens"), b.maxTokens)
	}
}

// exceeded returns the error of a run that needs more than b has left.
func (b *Budget) exceeded(more amount, cut bool) error {
	_, code, describe := b.tightest(more)
	cause := "going on"
	if cut {
		cause = "the reply was cut off, and a whole one"
	}
	err := &Error{Code: code, Message: fmt.Sprintf("%s would take at least %s; raise the limit or give a smaller task", cause, describe())}
	if !b.isRun {
		b.refused, err.Err = true, ErrBudgetSpent
	}
	return err
}

// overdrawn returns an error if more is spent than a limit allows.
func (b *Budget) overdrawn() error {
	defer b.lock().mu.Unlock()
	for level := range b.limits {
		if share, _, _ := level.tightest(amount{}); share > 1 {
			return level.exceeded(amount{}, false)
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
	top := r.budget.lock()
	share, _, describe := r.budget.runLimit().tightest(amount{})
	top.mu.Unlock()
	switch {
	case c.cut, c.reported == nil && c.estimate == llm.Usage{}:
	case share > 1:
		r.warn(CodeBudget, "the last reply crossed the budget: "+describe())
	case share >= warnAtShare && !r.budgetWarned:
		r.budgetWarned = true
		r.warn(CodeBudget, "most of the budget is used: "+describe())
	}
}

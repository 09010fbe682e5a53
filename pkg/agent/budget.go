package agent

import (
	"context"

	"agentctl/pkg/agent/budget"
)

// ErrBudgetSpent is in the error of a run that its Task's Budget stopped, as
// opposed to its own Limits.
var ErrBudgetSpent = budget.ErrSpent

// Spend is what model calls have used, failed tries and compaction included.
type Spend = budget.Spend

// A Budget counts what model calls use, and is a ceiling on it. Give one to many
// tasks, and their runs share it: when it runs short, later runs wait for earlier
// ones. It is safe for concurrent use; the zero value only counts.
//
// Each run has a budget of its own, for its Limits, inside that of its Task. A run
// that a tool starts is inside the budget of the tool's run.
type Budget budget.Budget

// NewBudget returns a Budget of so many US dollars; 0 means no limit.
func NewBudget(dollars float64) *Budget { return (*Budget)(budget.New(dollars)) }

// inner returns b as its underlying type, with the methods that only a run may call.
func (b *Budget) inner() *budget.Budget { return (*budget.Budget)(b) }

// Part returns a Budget inside b with no limit of its own, to count one task's share.
func (b *Budget) Part() *Budget { return (*Budget)(b.inner().Part()) }

// Spent returns the cost so far in US dollars, and whether any of it is an estimate.
func (b *Budget) Spent() (dollars float64, estimated bool) { return b.inner().Spent() }

// AddEarlier counts dollars that an earlier process spent on the same job.
func (b *Budget) AddEarlier(dollars float64) { b.inner().AddEarlier(dollars) }

// Admit returns an error once no further run should start.
func (b *Budget) Admit() error {
	if err := b.inner().Admit(); err != nil {
		return classify(err)
	}
	return nil
}

// CanCount returns an error if b bounds the cost, and a model of config has no price.
func (b *Budget) CanCount(config Config) error { return checkPrices(b.inner(), config) }

func checkPrices(b *budget.Budget, config Config) error {
	if err := b.CanCount(config.allModels()); err != nil {
		return Errorf(CodeUsage, "%w", err)
	}
	return nil
}

// enclosingBudgetKey holds a run's budget in its context, so that a run which one of its tools
// starts spends from that budget. The context is all that such a tool hands to [Agent.Run].
type enclosingBudgetKey struct{}

// enclosingBudget returns nil outside any run.
func enclosingBudget(ctx context.Context) *budget.Budget {
	enclosing, _ := ctx.Value(enclosingBudgetKey{}).(*budget.Budget)
	return enclosing
}

func withEnclosingBudget(ctx context.Context, b *budget.Budget) context.Context {
	return context.WithValue(ctx, enclosingBudgetKey{}, b)
}

package agent

import (
	"slices"
	"time"

	"agentctl/pkg/agent/budget"
	"agentctl/pkg/llm"
)

// What the zero values of Limits stand for.
const (
	DefaultMaxSteps = 50
	// DefaultMaxStepsUnderCost applies when a limit in dollars can stop a runaway run instead.
	DefaultMaxStepsUnderCost = 200
	// DefaultMaxCost applies when any model has a Price and is not free. It counts only calls whose cost is known.
	DefaultMaxCost = 10
	DefaultRetries = 3
)

// NoMaxCost is the MaxCost that lifts the default.
const NoMaxCost = -1

// Limits bound each run. Zero means no limit, unless a default is named.
type Limits struct {
	// MaxSteps counts model calls that gave a reply. 0 means DefaultMaxStepsUnderCost
	// with a MaxCost or a limited Budget that counts every model, and else DefaultMaxSteps.
	MaxSteps       int
	MaxTotalTokens int // input and output, over all calls
	// MaxCost is in US dollars, and needs a Price for every model. 0 means DefaultMaxCost.
	MaxCost float64
	Timeout time.Duration
	Retries int // in a row; 0 means DefaultRetries, and -1 none

	costIsDefault bool
}

func (l Limits) validate() error {
	hasBadCost := l.MaxCost < 0 && l.MaxCost != NoMaxCost
	hasBadCount := l.MaxSteps < 0 || l.MaxTotalTokens < 0
	if hasBadCount || l.Timeout < 0 || hasBadCost {
		return Errorf(CodeUsage, "a limit is negative; leave it out or make it positive")
	}
	return nil
}

// defaultMaxCost returns what a MaxCost of 0 stands for.
func (c Config) defaultMaxCost() float64 {
	if c.hasPaidModel() {
		return DefaultMaxCost
	}
	return NoMaxCost
}

// hasPaidModel reports whether a limit in dollars could ever stop a run.
func (c Config) hasPaidModel() bool {
	return slices.ContainsFunc(c.allModels(), func(m llm.Model) bool {
		return m.Price != nil && (m.Price.Input > 0 || m.Price.Output > 0)
	})
}

func (c Config) hasUnpricedModel() bool {
	return slices.ContainsFunc(c.allModels(), func(m llm.Model) bool { return m.Price == nil })
}

// maxStepsWithin returns the MaxSteps of a run with this budget.
func (c Config) maxStepsWithin(b *budget.Budget) int {
	switch {
	case c.MaxSteps != 0:
		return c.MaxSteps
	case b.LimitsCost() && c.hasPaidModel() && !c.hasUnpricedModel():
		return DefaultMaxStepsUnderCost
	}
	return DefaultMaxSteps
}

// budgetInside returns the budget of a run with these limits. shared may be nil.
func (l Limits) budgetInside(shared *budget.Budget) *budget.Budget {
	return shared.ForRun(budget.Limits{Cost: max(l.MaxCost, 0), Tokens: l.MaxTotalTokens, AllowUnpriced: l.costIsDefault})
}

package budget

import (
	"errors"
	"fmt"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

// ErrSpent is in an ExceededError that a shared budget caused, and not the run's own limits.
var ErrSpent = errors.New("the shared budget is spent")

// A Unit is what a limit counts.
type Unit int

// The units of the two Limits.
const (
	Dollars Unit = iota
	Tokens
)

// An ExceededError says that a limit leaves no room to go on.
type ExceededError struct {
	Unit    Unit
	message string
	cause   error
}

func (e *ExceededError) Error() string { return e.message }

func (e *ExceededError) Unwrap() error { return e.cause }

// Admit returns an *ExceededError once no further run should start.
func (b *Budget) Admit() error {
	defer b.lock().mu.Unlock()
	if b.max.Cost <= 0 {
		return nil
	}
	spent := b.counted.cost
	tooLittleLeft := b.refused && spent >= NearlySpent*b.max.Cost
	if spent < b.max.Cost && !tooLittleLeft {
		return nil
	}
	message := fmt.Sprintf("$%.4g is spent of %s %g, so no more runs start; raise it to go on", spent, b.costOption(), b.max.Cost)
	return &ExceededError{Unit: Dollars, message: message}
}

// Overdrawn returns an *ExceededError if more is spent than a limit allows.
func (b *Budget) Overdrawn() error {
	defer b.lock().mu.Unlock()
	for level := range b.limited {
		if level.useAfter(amount{}).Share > 1 {
			return level.exceeded(amount{}, false)
		}
	}
	return nil
}

// CanCount returns an error if b bounds the cost, and one of models has no price.
// The first model is the run's main one.
func (b *Budget) CanCount(models []llm.Model) error {
	for level := b; level != nil; level = level.parent {
		for i, model := range models {
			if level.max.Cost == 0 || level.max.AllowUnpriced || model.Price != nil {
				continue
			}
			advice := "give " + option.Price.With("IN,OUT")
			if i > 0 { // that option is the first model's
				advice = "name another model, or give its provider a price in a config file"
			}
			if level.isRun {
				advice += " or use " + option.MaxTotalTokens.String()
			}
			return fmt.Errorf("%s needs the price of %s, which is not known; %s", level.costOption(), model.Name, advice)
		}
	}
	return nil
}

// A Use says how much is used of the limit that is nearest to being reached.
type Use struct {
	Share float64 // 1 at the limit, and 0 if there is none

	unit   Unit
	used   amount
	budget *Budget
}

// String returns words such as "900 tokens against MaxTotalTokens 1000".
func (u Use) String() string {
	if u.unit == Dollars {
		return fmt.Sprintf("$%.6g against %s %g", u.used.cost, u.budget.costOption(), u.budget.max.Cost)
	}
	return fmt.Sprintf("%d tokens against %s %d", u.used.tokens, option.MaxTotalTokens, u.budget.max.Tokens)
}

// RunUse returns how much is used of [Budget.RunLimits].
func (b *Budget) RunUse() Use {
	defer b.lock().mu.Unlock()
	return b.limitedRun().useAfter(amount{})
}

func (b *Budget) useAfter(more amount) Use {
	use := Use{unit: Tokens, used: b.counted.plus(more), budget: b}
	if b.max.Tokens > 0 {
		use.Share = float64(use.used.tokens) / float64(b.max.Tokens)
	}
	if b.max.Cost > 0 && use.used.cost/b.max.Cost > use.Share {
		use.Share = use.used.cost / b.max.Cost
		use.unit = Dollars
	}
	return use
}

// exceeded returns the error of a run that needs more than b has left.
func (b *Budget) exceeded(more amount, truncated bool) error {
	what := "going on"
	if truncated {
		what = "the reply was cut off, and a whole one"
	}
	use := b.useAfter(more)
	message := fmt.Sprintf("%s would take at least %s; raise the limit or give a smaller task", what, use)
	err := &ExceededError{Unit: use.unit, message: message}
	if !b.isRun {
		b.refused = true
		err.cause = ErrSpent
	}
	return err
}

func (b *Budget) costOption() option.Option {
	if b.isRun {
		return option.MaxCost
	}
	return option.Budget
}

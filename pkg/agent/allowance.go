package agent

import (
	"fmt"

	"agentctl/pkg/agent/budget"
	"agentctl/pkg/x/option"
)

// An allowance counts a run's replies against its limits.
type allowance struct {
	budget        *budget.Budget
	replies, most int
	canGiveUp     bool
	untilSaid     string // how the output of the last failed Until ended
}

func newAllowance(c Config, b *budget.Budget) *allowance {
	return &allowance{budget: b, most: c.maxStepsWithin(b), canGiveUp: c.canGiveUp()}
}

func (a *allowance) isUsedUp() bool { return a.replies >= a.most }

// mayContinue reports whether the limits allow one more model call.
func (a *allowance) mayContinue() error {
	switch {
	case !a.isUsedUp():
		return a.budget.Overdrawn()
	case a.untilSaid != "":
		return Errorf(CodeUntil, "%s still fails after %d steps (%s); mend that, or raise %s",
			option.Until, a.replies, a.untilSaid, option.MaxSteps)
	}
	return Errorf(CodeMaxSteps, "no answer after %d steps; raise %s", a.replies, option.MaxSteps)
}

// note tells the model when its steps are nearly used up. It asks for no report
// of what is left undone, which would be an answer and so pass for the work.
func (a *allowance) note() string {
	switch left := a.most - a.replies; {
	case left == 1 && a.canGiveUp:
		return "\n\n[Your next reply is the last. Answer if the task is done; if it is not, call " + giveUpName + " and say what is left. No other call will run.]"
	case left == 1:
		return "\n\n[Your next reply is the last, and its tool calls will not run. Answer only if the task is done.]"
	case left > 1 && left <= min(a.most/3, 5):
		return fmt.Sprintf("\n\n[%d replies are left, and the last must be your answer. Finish what matters most.]", left)
	}
	return ""
}

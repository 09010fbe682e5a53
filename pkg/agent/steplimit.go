package agent

import (
	"fmt"

	"agentctl/pkg/agent/budget"
	"agentctl/pkg/x/option"
)

// A stepLimit counts a run's replies against MaxSteps, and stops it there or at its budget.
type stepLimit struct {
	budget      *budget.Budget
	replies     int
	maxReplies  int
	canGiveUp   bool
	lastFailure string // the end of the output of the last Until that failed
}

func newStepLimit(c Config, b *budget.Budget) *stepLimit {
	return &stepLimit{budget: b, maxReplies: c.maxStepsWithin(b), canGiveUp: c.canGiveUp()}
}

func (l *stepLimit) isUsedUp() bool { return l.replies >= l.maxReplies }

// mayContinue reports whether the limits allow one more model call.
func (l *stepLimit) mayContinue() error {
	switch {
	case !l.isUsedUp():
		return l.budget.Overdrawn()
	case l.lastFailure != "":
		return Errorf(CodeUntil, "%s still fails after %d steps (%s); mend that, or raise %s",
			option.Until, l.replies, l.lastFailure, option.MaxSteps)
	}
	return Errorf(CodeMaxSteps, "no answer after %d steps; raise %s", l.replies, option.MaxSteps)
}

// note returns what to tell the model when its steps are nearly used up. It does not ask for
// a report of what is left undone, since such a report would count as an answer.
func (l *stepLimit) note() string {
	switch left := l.maxReplies - l.replies; {
	case left == 1 && l.canGiveUp:
		return "\n\n[Your next reply is the last. Answer if the task is done; if it is not, call " +
			giveUpName + " and say what is left. No other call will run.]"
	case left == 1:
		return "\n\n[Your next reply is the last, and its tool calls will not run. Answer only if the task is done.]"
	case left > 1 && left <= min(l.maxReplies/3, 5):
		return fmt.Sprintf("\n\n[%d replies are left, and the last must be your answer. Finish what matters most.]", left)
	}
	return ""
}

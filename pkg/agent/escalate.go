package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
	"agentctl/pkg/x/timeout"
)

// The models before the last divide these shares of a run's limits, so that the last always
// has the rest. They get more of the time than of the cost, being cheaper but no faster.
const (
	earlyShareOfCost   = 0.25
	earlyShareOfTokens = 0.5
	earlyShareOfTime   = 0.5
)

const tryPrefix = "try-"

// IsTry reports whether a child of this name is one model's try under Config.Escalate.
func IsTry(childName string) bool {
	number, found := strings.CutPrefix(childName, tryPrefix)
	return found && number != "" && strings.Trim(number, "0123456789") == ""
}

// newTryAgents returns an agent for c's Model and one for each of Escalate. limits are
// those of the whole run, with their defaults.
func newTryAgents(c Config, limits Limits) (tryAgents []*Agent, err error) {
	switch name := option.Escalate.String(); {
	case !c.checksAnswers():
		return nil, Errorf(CodeUsage, "%s needs a check to tell when a model has failed; add %s, %s or %s",
			name, option.Until, option.Assert, option.Schema)
	case c.Attempts != 0:
		return nil, Errorf(CodeUsage, "%s and %s exclude each other; keep one", name, option.Attempts)
	case c.Apply == ApplyLive:
		return nil, Errorf(CodeUsage, "%s gives each model a private copy; drop %s", name, option.Apply.With(string(ApplyLive)))
	case c.mayAct() && !c.Writes():
		return nil, Errorf(CodeUsage, "a tool is not marked read-only, so no model could start afresh after another; "+
			"add %s to give each a private copy, or deny it", option.Apply.With(string(ApplyOnSuccess)))
	}
	early := len(c.Escalate) // how many models come before the last
	for i, model := range append([]llm.Model{c.Model}, c.Escalate...) {
		config := c.forChild()
		if i > 0 {
			config.Model = model
			config.Fallbacks = nil
		}
		if i < early {
			config.Limits = limits.forEarlyTry(early)
		}
		agent, err := New(config)
		if err != nil {
			return nil, err
		}
		tryAgents = append(tryAgents, agent)
	}
	return tryAgents, nil
}

// forEarlyTry returns the limits of one of so many tries before the last.
func (l Limits) forEarlyTry(tries int) Limits {
	if l.MaxCost > 0 {
		l.MaxCost *= earlyShareOfCost / float64(tries)
	}
	if l.MaxTotalTokens > 0 {
		l.MaxTotalTokens = max(1, int(float64(l.MaxTotalTokens)*earlyShareOfTokens)/tries)
	}
	l.Timeout = 0 // see timeForEarlyTry
	return l
}

// timeForEarlyTry returns the time limit of each try before the last, or 0 for none. It asks
// the context and not the Config, since the caller may have set the run's limit there.
func (p parentRun) timeForEarlyTry() time.Duration {
	left, isLimited := timeout.Left(p.ctx)
	if !isLimited {
		return 0
	}
	return time.Duration(float64(left) * earlyShareOfTime / float64(len(p.tryAgents)-1))
}

// escalate gives the task to one model after another, and takes over the result of the last that ran.
func (p parentRun) escalate(task Task, baseline *change.Baseline) error {
	conversation := cmp.Or(task.Session, new(Session))
	if conversation.inner().IsOnDisk() {
		return Errorf(CodeUsage, "a session holds one model's work, and each starts afresh; drop %s or %s",
			option.Session, option.Escalate)
	}
	var result *Result
	var fork *Session
	earlyTime := p.timeForEarlyTry()
	for _, index := range p.triesFor(task) {
		isLast := index == len(p.tryAgents)-1
		fork = conversation.Fork()
		result = p.runTry(index, earlyTime, p.childTask(task, fork, &attempt{
			parentID:    p.result.RunID,
			baseline:    baseline,
			awaitChoice: func(context.Context, bool) error { return nil }, // it has no rival
			isPassedOn:  func(failure error) bool { return !isLast && p.isUnsolved(failure, isLast) },
		}))
		if !p.isUnsolved(result.Err(), isLast) {
			break
		}
		p.result.Children[len(p.result.Children)-1].Unsolved = true
	}
	*conversation = *fork
	p.adopt(result, conversation)
	if result.Status == StatusCompleted {
		return nil
	}
	failure := Errorf(result.Code, "no model passed; %s: %w", result.Model, result.Err())
	return p.events.firstError(failure, p.passPatchOn(task))
}

func (p parentRun) runTry(index int, earlyTime time.Duration, task Task) *Result {
	ctx := p.ctx
	if earlyTime > 0 && index < len(p.tryAgents)-1 {
		var stopTimer context.CancelFunc
		ctx, stopTimer = timeout.With(ctx, earlyTime, classify(context.DeadlineExceeded))
		defer stopTimer()
	}
	name := fmt.Sprint(tryPrefix, index+1)
	return p.tryAgents[index].watch(ctx, task, func(event Event) { p.emitChild(name, "", event) })
}

// isUnsolved reports whether a try failed in a way that another model might not.
func (p parentRun) isUnsolved(failure error, isLast bool) bool {
	if failure == nil || p.ctx.Err() != nil {
		return false
	}
	if needsBetterModel(failure) {
		return true
	}
	return !isLast && hasUsedItsShare(failure)
}

// triesFor returns the indexes in tryAgents of the models that are to try task.
func (p parentRun) triesFor(task Task) (indexes []int) {
	failed := slices.Clone(task.UnsolvedBy)
	last := len(p.tryAgents) - 1
	for index, agent := range p.tryAgents[:last] {
		if at := slices.Index(failed, agent.config.Model.Name); at >= 0 {
			failed = slices.Delete(failed, at, at+1) // a model may have several tries
		} else {
			indexes = append(indexes, index)
		}
	}
	return append(indexes, last)
}

// needsBetterModel reports whether a better model might have done what this one did not.
func needsBetterModel(failure error) bool {
	code := classify(failure).Code
	return code.Status() == StatusCheckFailed || slices.Contains([]Code{CodeGaveUp, CodeStuck, CodeMaxSteps}, code)
}

func hasUsedItsShare(failure error) bool {
	status := classify(failure).Code.Status()
	isOwnLimit := status == StatusBudgetExceeded && !errors.Is(failure, ErrBudgetSpent)
	return isOwnLimit || status == StatusTimedOut
}

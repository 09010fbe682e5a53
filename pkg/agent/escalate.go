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

// The models before the last divide these parts of a run's limits, so that the last
// has the rest however they flounder. They cost less, but are no faster.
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

// newLadder returns an agent for c's Model and one for each of Escalate. limits are
// those of the whole run, with their defaults.
func newLadder(c Config, limits Limits) (ladder []*Agent, err error) {
	switch name := option.Escalate.String(); {
	case !c.judgeAnswers():
		return nil, Errorf(CodeUsage, "%s needs a check to tell when a model has failed; add %s, %s or %s", name, option.Until, option.Assert, option.Schema)
	case c.Attempts != 0:
		return nil, Errorf(CodeUsage, "%s and %s exclude each other; keep one", name, option.Attempts)
	case c.Apply == ApplyLive:
		return nil, Errorf(CodeUsage, "%s gives each model a private copy; drop %s", name, option.Apply.With(string(ApplyLive)))
	case c.mayAct() && !c.Writes():
		return nil, Errorf(CodeUsage, "a tool is not marked read-only, so no model could start afresh after another; add %s to give each a private copy, or deny it",
			option.Apply.With(string(ApplyOnSuccess)))
	}
	early := len(c.Escalate)
	for i, model := range append([]llm.Model{c.Model}, c.Escalate...) {
		rung := c.forChild()
		if i > 0 {
			rung.Model = model
			rung.Fallbacks = nil
		}
		if i < early {
			rung.Limits = limits.forEarlyTry(early)
		}
		agent, err := New(rung)
		if err != nil {
			return nil, err
		}
		ladder = append(ladder, agent)
	}
	return ladder, nil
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

// timeForEarlyTry returns 0 for no limit. It asks the context, since the caller may have set the limit there.
func (d delegation) timeForEarlyTry() time.Duration {
	left, isLimited := timeout.Left(d.ctx)
	if !isLimited {
		return 0
	}
	return time.Duration(float64(left) * earlyShareOfTime / float64(len(d.ladder)-1))
}

// climb is the loop of a run that gives its task to one model after another.
func (d delegation) climb(task Task, baseline *change.Baseline) error {
	session := cmp.Or(task.Session, new(Session))
	if session.inner().IsOnDisk() {
		return Errorf(CodeUsage, "a session holds one model's work, and each starts afresh; drop %s or %s", option.Session, option.Escalate)
	}
	var result *Result
	var fork *Session
	earlyTime := d.timeForEarlyTry()
	for _, index := range d.rungsFor(task) {
		isLast := index == len(d.ladder)-1
		isUnsolved := func(failure error) bool {
			return failure != nil && d.ctx.Err() == nil && (isBeyondModel(failure) || !isLast && hasUsedItsShare(failure))
		}
		fork = session.Fork()
		result = d.tryRung(index, earlyTime, task, fork, &attempt{
			parentID:   d.result.RunID,
			baseline:   baseline,
			hold:       func(context.Context, bool) error { return nil },
			isReplaced: func(failure error) bool { return !isLast && isUnsolved(failure) },
		})
		if !isUnsolved(result.Err()) {
			break
		}
		d.result.Children[len(d.result.Children)-1].Unsolved = true
	}
	*session = *fork
	d.events.warnOfRecord(d.events.recorder.follow(session.inner(), d.config.Profile))
	d.adopt(result)
	if result.Status == StatusCompleted {
		return nil
	}
	return d.events.either(Errorf(result.Code, "no model passed; %s: %w", result.Model, result.Err()), d.passPatchOn(task))
}

// rungsFor returns the indexes in the ladder of the models that are to try task.
func (d delegation) rungsFor(task Task) (indexes []int) {
	failed := slices.Clone(task.UnsolvedBy)
	last := len(d.ladder) - 1
	for index, rung := range d.ladder[:last] {
		if at := slices.Index(failed, rung.config.Model.Name); at >= 0 {
			failed = slices.Delete(failed, at, at+1) // a model may have several tries
		} else {
			indexes = append(indexes, index)
		}
	}
	return append(indexes, last)
}

func (d delegation) tryRung(index int, earlyTime time.Duration, task Task, session *Session, attempt *attempt) *Result {
	ctx := d.ctx
	if earlyTime > 0 && index < len(d.ladder)-1 {
		var stopTimer context.CancelFunc
		ctx, stopTimer = timeout.With(ctx, earlyTime, classify(context.DeadlineExceeded))
		defer stopTimer()
	}
	task.Session = session
	task.Workspace = d.workspace
	task.Budget = (*Budget)(d.budget)
	task.Warnings = nil
	task.attempt = attempt
	name := fmt.Sprint(tryPrefix, index+1)
	return d.ladder[index].watch(ctx, task, func(event Event) { d.emitChild(name, "", event) })
}

// isBeyondModel reports whether a better model might have done what this one did not.
func isBeyondModel(failure error) bool {
	code := classify(failure).Code
	return code.Status() == StatusCheckFailed || slices.Contains([]Code{CodeGaveUp, CodeStuck, CodeMaxSteps}, code)
}

func hasUsedItsShare(failure error) bool {
	status := classify(failure).Code.Status()
	isOwnLimit := status == StatusBudgetExceeded && !errors.Is(failure, ErrBudgetSpent)
	return isOwnLimit || status == StatusTimedOut
}

package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"agentctl/pkg/change"
	"agentctl/pkg/x/option"
)

const maxAttempts = 100

// newAttempter returns the agent that makes each of c's attempts.
func newAttempter(c Config) (*Agent, error) {
	switch name := option.Attempts.String(); {
	case c.Attempts < 0 || c.Attempts > maxAttempts:
		return nil, Errorf(CodeUsage, "%s cannot be %d; give 1 to %d", name, c.Attempts, maxAttempts)
	case !c.judgeAnswers():
		return nil, Errorf(CodeUsage, "%s needs a check to choose by; add %s, %s or %s",
			name, option.Until, option.Assert, option.Schema)
	case c.Apply == ApplyLive:
		return nil, Errorf(CodeUsage, "%s works in private copies; drop %s", name, option.Apply.With(string(ApplyLive)))
	case c.Attempts > 1 && c.mayAct() && !c.Writes():
		return nil, Errorf(CodeUsage, "a tool is not marked read-only, and every attempt would use it in the workspace itself; add %s to give each a private copy, or deny it",
			option.Apply.With(string(ApplyOnSuccess)))
	}
	return New(c.forChild())
}

// A delegation has other runs do a run's task: attempts side by side, or one model after another.
type delegation struct{ *runState }

// An attempt is a run whose parent decides whether it is delivered.
type attempt struct {
	parentID string // that its change goes by
	baseline *change.Baseline
	// isReplaced, if set, reports whether another model starts afresh after this failure.
	isReplaced func(failure error) bool
	// hold is called when the run has passed its checks, and may wait. An error
	// ends the run, undelivered.
	hold func(ctx context.Context, changed bool) error
}

// givesWay reports whether a, which may be nil, is followed by another model's try.
func (a *attempt) givesWay(failure error) bool {
	return a != nil && a.isReplaced != nil && a.isReplaced(failure)
}

// A contest is the attempts of one run. Only that run's goroutine uses it.
type contest struct {
	baseline   *change.Baseline // that they share
	contenders []*contender
	passed     []*contender // in the order in which they did
	winner     *contender
}

type contender struct {
	name    string
	session *Session
	cancel  context.CancelCauseFunc
	chosen  chan struct{}

	passed, changed bool
	result          *Result // nil until it has ended
}

// runAttempts is the loop of a run that has its attempts do the work.
func (d delegation) runAttempts(task Task, baseline *change.Baseline) error {
	session := cmp.Or(task.Session, new(Session))
	if session.inner().IsOnDisk() {
		return Errorf(CodeUsage, "a session would remember changes that an attempt never delivered; drop %s or %s", option.Session, option.Attempts)
	}
	c := contest{baseline: baseline}
	callbacks := make(chan func())
	for i := range d.config.Attempts {
		e := &contender{name: fmt.Sprint("attempt-", i+1), session: session.Fork(), chosen: make(chan struct{})}
		c.contenders = append(c.contenders, e)
		d.startAttempt(e, &c, task, callbacks)
	}
	running := func(e *contender) bool { return e.result == nil }
	defer func() { // does work only if the reader panics
		for slices.ContainsFunc(c.contenders, running) {
			d.cancel(nil)
			d.events.dropReader()
			(<-callbacks)()
		}
	}()
	for slices.ContainsFunc(c.contenders, running) {
		(<-callbacks)()
		c.decide()
	}

	best := c.best()
	*session = *best.session
	d.events.warnOfRecord(d.events.recorder.follow(session.inner(), d.config.Profile))
	d.adopt(best.result)
	if c.winner != nil {
		return best.result.Err()
	}
	return d.events.either(Errorf(best.result.Code, "no attempt passed; %s: %w", best.name, best.result.Err()), d.passPatchOn(task))
}

func (d delegation) startAttempt(e *contender, c *contest, task Task, callbacks chan<- func()) {
	ctx, cancel := context.WithCancelCause(d.ctx)
	e.cancel = cancel
	task.Session, task.Workspace, task.Budget, task.Warnings = e.session, d.workspace, (*Budget)(d.budget), nil
	task.attempt = &attempt{parentID: d.result.RunID, baseline: c.baseline, hold: func(ctx context.Context, changed bool) error {
		callbacks <- func() { e.passed, e.changed, c.passed = true, changed, append(c.passed, e) }
		select {
		case <-e.chosen:
		case <-ctx.Done():
		}
		return interruption(ctx)
	}}
	go func() {
		defer cancel(nil)
		result := d.attempter.watch(ctx, task, func(event Event) {
			callbacks <- func() { d.emitChild(e.name, "", event) }
		})
		callbacks <- func() { e.result = result }
	}()
}

// errOtherAttemptWon is why the attempts that did not win are stopped.
var errOtherAttemptWon = &Error{Code: CodeCancelled, Message: "another attempt won"}

// decide chooses the first attempt that passed with a change, or one without once
// no other is at work.
func (c *contest) decide() {
	if c.winner != nil || len(c.passed) == 0 {
		return
	}
	if i := slices.IndexFunc(c.passed, func(e *contender) bool { return e.changed }); i >= 0 {
		c.winner = c.passed[i]
	} else if slices.ContainsFunc(c.contenders, func(e *contender) bool { return !e.passed && e.result == nil }) {
		return
	} else {
		c.winner = c.passed[0]
	}
	for _, e := range c.contenders {
		if e != c.winner {
			e.cancel(errOtherAttemptWon)
		}
	}
	close(c.winner.chosen)
}

// best returns the winner, or else the attempt that says most about the task: one
// whose failure is no passing fault, and which did some work.
func (c *contest) best() *contender {
	if c.winner != nil {
		return c.winner
	}
	worth := func(e *contender) (points int) {
		for _, holds := range []bool{!e.result.Code.Temporary(), e.result.Status == StatusCheckFailed, len(e.result.Changes) > 0} {
			if points *= 2; holds {
				points++
			}
		}
		return points
	}
	return slices.MaxFunc(c.contenders, func(a, b *contender) int { return worth(a) - worth(b) })
}

// adopt makes an attempt's result the run's own.
func (d delegation) adopt(result *Result) {
	own := d.result
	d.result = *result
	d.result.RunID, d.result.Children = own.RunID, own.Children
	slices.SortFunc(d.result.Children, func(a, b ChildResult) int {
		return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name))
	})
}

// passPatchOn gives the task the patch that a failed attempt has kept.
func (d delegation) passPatchOn(task Task) (err error) {
	if task.Patch == nil || d.work == nil || d.result.Patch == "" && !d.result.hadReply() {
		return nil
	}
	var patch []byte
	if d.result.Patch != "" {
		if patch, err = os.ReadFile(d.result.Patch); err != nil {
			return err
		}
	}
	d.result.Patch, err = task.Patch(patch)
	return err
}

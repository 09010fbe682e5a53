package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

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
	}
	child := c.forChild()
	child.Apply = cmp.Or(c.Apply, ApplyOnSuccess)
	return New(child)
}

// A contest is the attempts of one run. Only that run's goroutine uses it.
type contest struct {
	entrants []*entrant
	passed   []*entrant // in the order in which they did
	winner   *entrant
}

type entrant struct {
	name    string
	session *Session
	cancel  context.CancelCauseFunc
	chosen  chan struct{}

	passed, changed bool
	result          *Result // nil until it has ended
}

// runAttempts is the loop of a run that has its attempts do the work.
func (r *run) runAttempts(task Task) error {
	session := cmp.Or(task.Session, new(Session))
	if session.inner().IsOnDisk() {
		return Errorf(CodeUsage, "a session would remember changes that an attempt never delivered; drop %s or %s", option.Session, option.Attempts)
	}
	var c contest
	errands := make(chan func())
	for i := range r.config.Attempts {
		e := &entrant{name: fmt.Sprint("attempt-", i+1), session: session.Fork(), chosen: make(chan struct{})}
		c.entrants = append(c.entrants, e)
		r.startAttempt(e, &c, task, errands)
	}
	running := func(e *entrant) bool { return e.result == nil }
	defer func() { // does work only if the reader panics
		for slices.ContainsFunc(c.entrants, running) {
			r.cancel(nil)
			r.events.dropReader()
			(<-errands)()
		}
	}()
	for slices.ContainsFunc(c.entrants, running) {
		(<-errands)()
		c.decide()
	}

	best := c.best()
	*session = *best.session
	r.adopt(best.result)
	if c.winner != nil {
		return best.result.Err()
	}
	return r.either(Errorf(best.result.Code, "no attempt passed; %s: %w", best.name, best.result.Err()), r.passPatchOn(task))
}

func (r *run) startAttempt(e *entrant, c *contest, task Task, errands chan<- func()) {
	ctx, cancel := context.WithCancelCause(r.ctx)
	e.cancel = cancel
	task.Session, task.Workspace, task.Budget, task.Warnings = e.session, r.workspace, (*Budget)(r.budget), nil
	task.attempt = &attempt{parentID: r.result.RunID, hold: func(ctx context.Context, changed bool) error {
		errands <- func() { e.passed, e.changed, c.passed = true, changed, append(c.passed, e) }
		select {
		case <-e.chosen:
		case <-ctx.Done():
		}
		return interruption(ctx)
	}}
	go func() {
		defer cancel(nil)
		result := r.attempter.watch(ctx, task, func(event Event) {
			errands <- func() { r.emitChild(e.name, "", event) }
		})
		errands <- func() { e.result = result }
	}()
}

// errOutdone is why the attempts that did not win are stopped.
var errOutdone = &Error{Code: CodeCancelled, Message: "another attempt won"}

// decide chooses the first attempt that passed with a change, or one without once
// no other is at work.
func (c *contest) decide() {
	if c.winner != nil || len(c.passed) == 0 {
		return
	}
	if i := slices.IndexFunc(c.passed, func(e *entrant) bool { return e.changed }); i >= 0 {
		c.winner = c.passed[i]
	} else if slices.ContainsFunc(c.entrants, func(e *entrant) bool { return !e.passed && e.result == nil }) {
		return
	} else {
		c.winner = c.passed[0]
	}
	for _, e := range c.entrants {
		if e != c.winner {
			e.cancel(errOutdone)
		}
	}
	close(c.winner.chosen)
}

// best returns the winner, or else the attempt that says most about the task: one
// whose failure is no passing fault, and which did some work.
func (c *contest) best() *entrant {
	if c.winner != nil {
		return c.winner
	}
	worth := func(e *entrant) (points int) {
		for _, holds := range []bool{!e.result.Code.Temporary(), e.result.Status == StatusCheckFailed, len(e.result.Changes) > 0} {
			if points *= 2; holds {
				points++
			}
		}
		return points
	}
	return slices.MaxFunc(c.entrants, func(a, b *entrant) int { return worth(a) - worth(b) })
}

// adopt makes an attempt's result the run's own.
func (r *run) adopt(result *Result) {
	own := r.result
	r.result = *result
	r.result.RunID, r.result.Children = own.RunID, own.Children
	slices.SortFunc(r.result.Children, func(a, b ChildResult) int {
		return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name))
	})
}

// passPatchOn gives the task the patch that a failed attempt has kept.
func (r *run) passPatchOn(task Task) (err error) {
	if task.Patch == nil || !r.writes() {
		return nil
	}
	var patch []byte
	if r.result.Patch != "" {
		if patch, err = os.ReadFile(r.result.Patch); err != nil {
			return err
		}
	}
	r.result.Patch, err = task.Patch(patch)
	return err
}

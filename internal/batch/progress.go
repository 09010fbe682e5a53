package batch

import "agentctl/pkg/agent"

// A progress follows one task for the journal.
type progress struct {
	// standIn is the result to store if the batch is killed.
	standIn agent.Result
	share   *agent.Budget
	noted   float64            // what the journal knows of share
	lastTry *agent.ChildResult // the latest that has ended
}

func newProgress(share *agent.Budget, model string) *progress {
	return &progress{share: share, standIn: agent.Result{
		Status: agent.StatusCancelled, Code: agent.CodeSignal, Error: "the batch was killed during this run",
		Model: model, Steps: []agent.Step{},
	}}
}

// follow tells the journal whenever the task has paid for more.
func (b *Batch) follow(t task, p *progress, event agent.Event) {
	if b.store == nil || b.store.journal == nil {
		return
	}
	if start, ok := event.(*agent.RunStart); ok { // after a conflict, the second run stands for both
		b.strike(p)
		p.standIn.RunID = start.RunID
		p.lastTry = nil
	}
	dollars, _ := p.share.Spent()
	if hasEscalated := p.followTries(event); !hasEscalated && dollars == p.noted {
		return
	}
	p.noted = dollars
	line := b.resultLine(t, &p.standIn, p.share)
	b.check(storeError(b.store.journal.note(p.standIn.RunID, line)))
}

// followTries reports whether event starts the try of a further model, so that the one before has failed.
func (p *progress) followTries(event agent.Event) (hasEscalated bool) {
	child, isChild := event.(*agent.Child)
	if !isChild || !agent.IsTry(child.Name) {
		return false
	}
	if done, isDone := child.Event.(*agent.Done); isDone {
		try := done.Result
		p.lastTry = &agent.ChildResult{RunID: try.RunID, Name: child.Name, Model: try.Model, Status: try.Status, Cost: try.Cost, Unsolved: true}
		return false
	}
	if p.lastTry == nil {
		return false
	}
	p.standIn.Children = append(p.standIn.Children, *p.lastTry)
	p.lastTry = nil
	return true
}

// strike takes a run out of the journal.
func (b *Batch) strike(p *progress) {
	if b.store != nil && b.store.journal != nil {
		p.noted = 0
		b.check(storeError(b.store.journal.strike(p.standIn.RunID)))
	}
}

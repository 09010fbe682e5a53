package batch

import "agentctl/pkg/agent"

// A progress is what one task has done so far, as the journal needs to know it.
type progress struct {
	// ifKilled is the result to store if the batch is killed.
	ifKilled agent.Result
	share    *agent.Budget      // counts what this task spends
	noted    float64            // the dollars that the journal last recorded
	lastTry  *agent.ChildResult // the latest try of --escalate that has ended
}

func newProgress(share *agent.Budget, model string) *progress {
	return &progress{share: share, ifKilled: agent.Result{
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
		b.dropFromJournal(p)
		p.ifKilled.RunID = start.RunID
		p.lastTry = nil
	}
	dollars, _ := p.share.Spent()
	hasEscalated := p.followTries(event)
	if !hasEscalated && dollars == p.noted {
		return
	}
	p.noted = dollars
	line := b.resultLine(t, &p.ifKilled, p.share)
	b.cancelOn(storeError(b.store.journal.note(p.ifKilled.RunID, line)))
}

// followTries reports whether event starts the try of a further model, so that the one before has failed.
func (p *progress) followTries(event agent.Event) (hasEscalated bool) {
	child, isChild := event.(*agent.Child)
	if !isChild || !agent.IsTry(child.Name) {
		return false
	}
	if done, isDone := child.Event.(*agent.Done); isDone {
		try := done.Result
		p.lastTry = &agent.ChildResult{
			RunID: try.RunID, Name: child.Name, Model: try.Model, Status: try.Status, Cost: try.Cost, Unsolved: true,
		}
		return false
	}
	if p.lastTry == nil {
		return false
	}
	p.ifKilled.Children = append(p.ifKilled.Children, *p.lastTry)
	p.lastTry = nil
	return true
}

// dropFromJournal takes a run out of the journal.
func (b *Batch) dropFromJournal(p *progress) {
	if b.store != nil && b.store.journal != nil {
		p.noted = 0
		b.cancelOn(storeError(b.store.journal.drop(p.ifKilled.RunID)))
	}
}

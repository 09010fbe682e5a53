package output

import "agentctl/pkg/agent"

// A sequencer gives a Printer one run after another, in the order of their starts.
type sequencer struct {
	printer Printer
	queue   []*openRun          // the first is live
	byID    map[string]*openRun // the runs whose done event is yet to come
	result  *agent.Result
	// conflicts holds, by a task's id, the results that ended in a conflict. A batch may run those tasks again.
	conflicts map[string]*agent.Result
}

type openRun struct {
	id   string
	task string // its id in a batch
	held []agent.Event
	done bool
}

func (s *sequencer) add(event agent.Event) {
	id := event.Head().RunID
	run := s.byID[id]
	if run == nil {
		run = &openRun{id: id}
		s.byID[id] = run
		s.queue = append(s.queue, run)
	}
	run.held = append(run.held, event)
	switch e := event.(type) {
	case *taskStart:
		run.task = e.ID
		delete(s.conflicts, e.ID)
	case *agent.Done:
		run.done = true
		delete(s.byID, id)
		if run.task != "" && e.Result.Code == agent.CodeConflict {
			s.conflicts[run.task] = e.Result
		} else {
			s.keepResult(e.Result)
		}
	}
	for len(s.queue) > 0 {
		live := s.queue[0]
		for _, event := range live.held {
			s.printer.Print(event)
		}
		live.held = nil
		if !live.done {
			return
		}
		s.queue = s.queue[1:]
	}
}

// keepResult keeps the first result that did not complete, or else the last.
func (s *sequencer) keepResult(result *agent.Result) {
	if s.result == nil || s.result.Status == agent.StatusCompleted {
		s.result = result
	}
}

package output

import "agentctl/pkg/agent"

// A sequencer gives a Printer one run after another, in the order of their starts.
type sequencer struct {
	printer Printer
	queue   []*openRun          // the first is live
	byID    map[string]*openRun // those without their done
	result  *agent.Result
}

type openRun struct {
	id   string
	held []agent.Event
	done bool
}

func (s *sequencer) add(event agent.Event) {
	id := event.Head().RunID
	run := s.byID[id]
	if run == nil {
		run = &openRun{id: id}
		s.byID[id], s.queue = run, append(s.queue, run)
	}
	run.held = append(run.held, event)
	if done, ok := event.(*agent.Done); ok {
		run.done = true
		delete(s.byID, id)
		if s.result == nil || s.result.Status == agent.StatusCompleted {
			s.result = done.Result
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

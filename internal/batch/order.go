package batch

import "agentctl/pkg/agent"

// A sequencer prints results in the order in which their tasks took a turn.
type sequencer struct {
	// turns is full when the slowest task is a whole window behind.
	turns   chan *turn
	drained chan struct{}
}

type turn struct {
	task   task
	result chan []byte
}

func newSequencer(window int, emit func(t task, result []byte)) *sequencer {
	s := &sequencer{make(chan *turn, window), make(chan struct{})}
	go func() {
		defer close(s.drained)
		for turn := range s.turns {
			if result := <-turn.result; result != nil {
				emit(turn.task, result)
			}
		}
	}()
	return s
}

// reserve takes the next turn. The caller must call fill exactly once, with nil if there is no result.
func (s *sequencer) reserve(t task) (fill func(result []byte)) {
	t.Task = agent.Task{} // its attachments need not wait with it
	result := make(chan []byte, 1)
	s.turns <- &turn{t, result}
	return func(line []byte) { result <- line }
}

func (s *sequencer) close() {
	close(s.turns)
	<-s.drained
}

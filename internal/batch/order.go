package batch

// A sequencer prints lines in the order in which their places were taken.
type sequencer struct {
	// places is full when the slowest task is a whole window behind.
	places  chan chan []byte
	drained chan struct{}
}

func newSequencer(window int, emit func(line []byte)) *sequencer {
	s := &sequencer{make(chan chan []byte, window), make(chan struct{})}
	go func() {
		defer close(s.drained)
		for place := range s.places {
			if line := <-place; line != nil {
				emit(line)
			}
		}
	}()
	return s
}

// reserve takes the next place, which must be filled once, if only with nil.
func (s *sequencer) reserve() (fill func(line []byte)) {
	place := make(chan []byte, 1)
	s.places <- place
	return func(line []byte) { place <- line }
}

func (s *sequencer) close() {
	close(s.places)
	<-s.drained
}

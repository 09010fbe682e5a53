package agent

import (
	"sync"

	"agentctl/pkg/x/clip"
)

// A mailbox passes callbacks from a tool's goroutines to the run's own, which is the only
// one that may emit events. A sender waits until the run takes its callback.
type mailbox struct {
	mu        sync.Mutex
	callbacks chan<- func() // nil once closed
}

func (m *mailbox) post(callback func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.callbacks != nil {
		m.callbacks <- callback
	}
}

// close sends a last callback. Later ones, as from a goroutine that a tool left
// behind, are dropped.
func (m *mailbox) close(last func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.callbacks <- last
	m.callbacks = nil
}

// liveOutput passes on what a tool writes, as whole UTF-8.
type liveOutput struct {
	send func(string)

	mu      sync.Mutex
	partial string // a character whose last bytes are still to come
}

func (l *liveOutput) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.partial + string(p)
	whole := clip.Whole(text)
	l.partial = text[len(whole):]
	if whole != "" {
		l.send(clip.Valid(whole))
	}
	return len(p), nil
}

func (l *liveOutput) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.partial != "" {
		l.send(clip.Valid(l.partial))
	}
}

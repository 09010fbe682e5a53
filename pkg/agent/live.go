package agent

import (
	"sync"

	"agentctl/pkg/x/clip"
)

// liveOutput passes on what a tool writes, as whole UTF-8.
type liveOutput struct {
	mu      sync.Mutex
	send    func(string) // nil once closed
	partial string       // a character whose last bytes are still to come
}

func (l *liveOutput) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text := l.partial + string(p)
	end := len(clip.Whole(text))
	l.partial = text[end:]
	l.flush(text[:end])
	return len(p), nil
}

// close makes later writes, as from a goroutine that the tool left, do nothing.
func (l *liveOutput) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.flush(l.partial)
	l.send = nil
}

func (l *liveOutput) flush(text string) {
	if text != "" && l.send != nil {
		l.send(clip.Valid(text))
	}
}

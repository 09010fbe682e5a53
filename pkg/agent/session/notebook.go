package session

import (
	"slices"
	"sync"

	"agentctl/pkg/tools"
)

// A notebook holds what tools remember for a conversation. Unlike the rest of a
// session, it is read from their goroutines.
type notebook struct {
	mu    sync.Mutex
	notes []tools.Note
	shown int // how many came with results that the model has had
}

func (n *notebook) add(notes []tools.Note) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.notes = append(n.notes, notes...)
}

func (n *notebook) markShown() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.shown = len(n.notes)
}

func (n *notebook) recall(key string) (found []tools.Note) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, note := range n.notes {
		if note.Key == key {
			note.Fresh = i >= n.shown
			found = append(found, note)
		}
	}
	return found
}

func (n *notebook) clone() *notebook {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return &notebook{notes: slices.Clip(n.notes), shown: n.shown}
}

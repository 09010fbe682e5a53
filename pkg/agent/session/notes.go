package session

import (
	"slices"
	"sync"

	"agentctl/pkg/tools"
)

// toolNotes holds what tools remember for a conversation, such as the files that they
// have read. Unlike the rest of a session, it is read from the tools' goroutines.
type toolNotes struct {
	mu    sync.Mutex
	notes []tools.Note
	shown int // how many came with results that the model has had
}

func (n *toolNotes) add(notes []tools.Note) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.notes = append(n.notes, notes...)
}

func (n *toolNotes) markShown() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.shown = len(n.notes)
}

func (n *toolNotes) recall(key string) (found []tools.Note) {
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

func (n *toolNotes) clone() *toolNotes {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return &toolNotes{notes: slices.Clip(n.notes), shown: n.shown}
}

package agent

import (
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/llm"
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
		if note.Fresh = i >= n.shown; note.Key == key {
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

// reminders returns what must outlast a summary: the latest, as far as they fit in
// a quarter of the room that the window has left.
func (r *run) reminders(window int) (text string) {
	for _, reminder := range slices.Backward(r.session.notes.recall(tools.Reminder)) {
		if !strings.Contains(text, reminder.Value) && llm.EstimateTokens(len(text)+len(reminder.Value)) < (window-r.fixedTokens())/4 {
			text = "\n\n" + reminder.Value + text
		}
	}
	return text
}

// quotes reports whether a task or a result in history has text as whole lines.
func quotes(history []*llm.Message, text string) bool {
	text = strings.TrimSuffix(text, "\n")
	holds := func(said string) bool {
		return strings.Contains(said, text) && strings.Contains("\n"+said+"\n", "\n"+text+"\n")
	}
	return slices.ContainsFunc(history, func(m *llm.Message) bool {
		return m.Role == llm.RoleUser && holds(m.Text) || slices.ContainsFunc(m.Results, func(r llm.ToolResult) bool { return holds(r.Text) })
	})
}

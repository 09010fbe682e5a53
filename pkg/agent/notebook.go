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
	mu     sync.Mutex
	values map[string][]string
}

func (n *notebook) add(notes []tools.Note) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, note := range notes {
		if n.values == nil {
			n.values = map[string][]string{}
		}
		n.values[note.Key] = append(n.values[note.Key], note.Value)
	}
}

func (n *notebook) recall(key string) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.values[key])
}

func (n *notebook) clone() *notebook {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	copied := &notebook{values: make(map[string][]string, len(n.values))}
	for key, values := range n.values {
		copied.values[key] = slices.Clone(values)
	}
	return copied
}

// reminders returns what must outlast a summary: the latest, as far as they fit in
// a quarter of the room that the window has left.
func (r *run) reminders(window int) (text string) {
	for _, reminder := range slices.Backward(r.session.notes.recall(tools.Reminder)) {
		if !strings.Contains(text, reminder) && llm.EstimateTokens(len(text)+len(reminder)) < (window-r.fixedTokens())/4 {
			text = "\n\n" + reminder + text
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

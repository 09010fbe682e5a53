package wire

import "agentctl/pkg/llm"

// A Part is some of the text and files of a user message.
type Part struct {
	Text  string
	Files []llm.File
}

// IsEmpty reports whether p holds nothing to send.
func (p Part) IsEmpty() bool { return len(p.Files) == 0 && Blank(p.Text) }

// Parts splits a user message into what other conversations start with too, and the rest.
func (t Turn) Parts() (shared, own Part) { return split(t.Message) }

func split(m *llm.Message) (shared, own Part) {
	if m.Shared == nil {
		return Part{}, Part{m.Text, m.Files}
	}
	bytes := min(m.Shared.Bytes, len(m.Text))
	files := min(m.Shared.Files, len(m.Files))
	return Part{m.Text[:bytes], m.Files[:files]}, Part{m.Text[bytes:], m.Files[files:]}
}

// Shared reports whether other conversations start as this one does, as in a batch.
// part is how much of the first message they have in common. If it is empty, they
// share only the tools and the system prompt.
func (r *Request) Shared() (part Part, isShared bool) {
	if len(r.Messages) == 0 || r.Messages[0].Shared == nil {
		return Part{}, false
	}
	part, _ = split(r.Messages[0])
	return part, true
}

// EndsShared reports whether the start that conversations share ends inside this turn.
func (t Turn) EndsShared() bool {
	part, _ := t.request.Shared()
	return !part.IsEmpty() && t.Message == t.request.Messages[0]
}

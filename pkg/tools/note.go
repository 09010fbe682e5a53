package tools

// A Note is something that a tool remembers for the rest of a conversation, across
// compaction and a resumed session. The model does not see it.
type Note struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Fresh is set by [Call.Recall] on the note of a call of the same reply, whose
	// result the model has yet to see.
	Fresh bool `json:"-"`
}

// Reminder is the key of the notes that the model does see: their values are
// repeated to it after each compaction.
const Reminder = "reminder"

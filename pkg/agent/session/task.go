package session

// A Condition is one thing that a task's outcome is held to, such as the Until that
// runs a certain command. A task cannot be resumed without those that it began with.
type Condition struct {
	Option string `json:"option"` // the name of its field, such as "Until"
	Value  string `json:"value,omitempty"`
	// Digest stands for a value that is long, or that the model must not see.
	Digest string `json:"digest,omitempty"`
}

// A Refusal is what a task was not allowed to do. It is kept so that a resumed task
// does not pass merely because the model does not try again.
type Refusal struct {
	Change string `json:"change,omitempty"` // the first that was refused, if none can have been made
	Call   string `json:"call,omitempty"`   // the first that was denied, if all were
}

// An Output is the answer of a completed task.
type Output struct {
	Text   string `json:"text"`
	IsJSON bool   `json:"isJson,omitempty"`
}

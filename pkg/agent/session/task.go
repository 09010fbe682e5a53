package session

// A Condition is a check or a rule that a task must meet, such as the Until that runs a
// certain command. A task cannot be resumed without the conditions that it began with.
type Condition struct {
	Option string `json:"option"` // the name of its field, such as "Until"
	Value  string `json:"value,omitempty"`
	// Digest stands for a value that is long, or that the model must not see.
	Digest string `json:"digest,omitempty"`
}

// Denials say what a task was not allowed to do. They are stored so that a resumed task
// does not pass merely because the model does not try again.
type Denials struct {
	Change string `json:"change,omitempty"` // the first denied change, if nothing can have changed
	Call   string `json:"call,omitempty"`   // the first denied call, if every call was denied
}

// An Output is the answer of a completed task.
type Output struct {
	Text   string `json:"text"`
	IsJSON bool   `json:"isJson,omitempty"`
}

package llm

// A Reply is a model's whole answer to a Request.
type Reply struct {
	Message *Message
	Stop    StopReason
	Usage   *Usage // nil if the provider reported none

	// Paused means that the provider interrupted a long turn, and goes on with
	// it when Message is sent back.
	Paused bool
}

// StopReason says why a reply ended.
type StopReason string

// The stop reasons. Where several apply, the first one listed counts.
const (
	StopError     StopReason = "error"
	StopLength    StopReason = "length"
	StopRefusal   StopReason = "refusal"
	StopToolCalls StopReason = "tool_calls"
	StopEnd       StopReason = "end"
)

// A Delta is one piece of a reply in progress.
type Delta struct {
	Kind DeltaKind
	// Text is a piece of the text, the reasoning or a call's arguments. It is
	// whole UTF-8.
	Text string
	// Call is the index in Message.Calls of the call that the delta belongs to.
	// Calls start in order, but their arguments may interleave.
	Call int
	// ID and Name are set on DeltaCallStart.
	ID, Name string
}

// DeltaKind says what a Delta carries.
type DeltaKind int

// The kinds of Delta.
const (
	DeltaText DeltaKind = iota
	DeltaReasoning
	DeltaCallStart
	DeltaCallArguments
	DeltaCallEnd
)

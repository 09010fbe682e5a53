package wire

import (
	"cmp"
	"strings"

	"agentctl/pkg/llm"
)

// StopFor returns what a finish reason means, or "" for a word that stands for
// none. All wires share the list, as gateways pass each other's words through.
// Any other word is an error, since the reply may not be whole.
func StopFor(reason string) (llm.StopReason, error) {
	if reason == "" {
		return "", nil
	}
	word, _, _ := strings.Cut(reason, ":") // details may follow
	switch strings.ReplaceAll(strings.ToLower(strings.TrimSpace(word)), "-", "_") {
	case "null", "none", "finish_reason_unspecified":
		return "", nil
	case "stop", "stop_sequence", "stop_word", "end", "end_turn", "end_of_turn", "endoftext", "eos", "eos_token",
		"complete", "completed", "done", "finish", "finished", "normal", "success":
		return llm.StopEnd, nil
	case "tool_calls", "tool_call", "tool_use", "function_call", "function_calls":
		return llm.StopToolCalls, nil
	case "length", "model_length", "max_length", "max_tokens", "max_output_tokens", "max_completion_tokens",
		"token_limit", "context_length_exceeded", "model_context_window_exceeded", "continuation":
		return llm.StopLength, nil
	case "refusal", "content_filter", "content_filtered", "guardrail_intervened", "sensitive", "safety", "recitation",
		"language", "blocklist", "prohibited_content", "spii", "model_armor", "error_toxic",
		"image_safety", "image_prohibited_content", "image_recitation", "escalation", "pup_limited_disabled":
		return llm.StopRefusal, nil
	}
	return "", FinishError(reason)
}

// An ending is what a stream has said so far about the end of its reply.
type ending struct {
	stop          llm.StopReason // length, refusal or empty
	paused        bool
	promisedCalls bool // the last finish reason was tool_calls

	finished   bool // a finish reason has come, and no model data after it
	ended      bool // the wire's end marker has come
	answering  bool // the latest model data is text or a call
	distrusted bool // this stream's finish reasons may come in mid-reply
}

// hasTrustedFinish reports whether the finish reason alone proves that the reply is
// whole. If not, the reply needs the end marker or a clean end of the body.
func (e *ending) hasTrustedFinish() bool {
	if !e.finished {
		return false
	}
	return e.stop != "" || e.answering && !e.distrusted
}

// FinishWith records the finish reason that a server gave, if it gave one.
func (b *Builder) FinishWith(reason string) error {
	stop, err := StopFor(reason)
	if stop != "" {
		b.Finish(stop)
	}
	return err
}

// Finish records a finish reason. A later error or more model data takes it back.
// Only length and refusal are kept: whether there are calls, the Builder can see.
func (b *Builder) Finish(stop llm.StopReason) {
	before := b.ending
	b.finished = true
	b.promisedCalls = stop == llm.StopToolCalls
	isNormal := stop == llm.StopEnd || stop == llm.StopToolCalls
	if !isNormal && b.stop != llm.StopLength {
		b.stop = stop
	}
	if b.ending != before { // a repeated finish reason is only a keep-alive
		b.NoteProgress()
	}
}

// UndoFinish takes back the finish reason, if there is one, as more is to come.
func (b *Builder) UndoFinish() {
	if b.finished {
		b.finished = false
		b.distrusted = true
	}
}

// DistrustFinish notes that this stream's finish reasons may come in mid-reply.
func (b *Builder) DistrustFinish() { b.distrusted = true }

// NoteServerTool notes a part that belongs to a tool that the server runs. A reply
// is unlikely to end there, so a finish reason right after it is not trusted.
func (b *Builder) NoteServerTool() { b.answering = false }

// End records the wire's end marker.
func (b *Builder) End() {
	b.NoteProgress()
	b.ended = true
}

// Refuse marks the reply as a refusal, without finishing it.
func (b *Builder) Refuse() { b.stop = cmp.Or(b.stop, llm.StopRefusal) }

// Pause marks the reply as a part of a turn that goes on.
func (b *Builder) Pause() { b.paused = true }

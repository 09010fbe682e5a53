package wire

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

const (
	maxReply = 128 << 20
	// itemSize is the memory counted for a call, block or part beside its content.
	itemSize = 256
)

var errReplyTooLong = errors.New("a reply of over 128 MiB")

// A Builder assembles a reply from what a [Decoder] finds, and emits each piece
// as an llm.Delta. Methods that take a JSON string ignore any other value.
type Builder struct {
	emit      func(llm.Delta)
	toolNames map[string]string // from the name that the model sees to the tool's own

	// text is all that the server sent as text. A <think> block may open it, so
	// the answer is only its last answerLength bytes.
	text         strings.Builder
	answerLength int
	think        thinkSplitter
	textPieces   pieceJoiner

	reasoning       strings.Builder // only the pieces that a Span refers to
	reasoningPieces pieceJoiner
	sawReasoning    bool

	calls []*Call

	// size is the reply's memory in bytes. A payload that does not add to it is
	// a keep-alive, which does not restart the idle timeout.
	size int
	// lastUse is the latest call of Text or Reasoning, which a shape repeats.
	lastUse       pieceUse
	isEventStream bool

	ending
}

// Text adds a piece of the answer, and adds it to the span into, which may be nil.
//
// A later payload that differs only in this piece skips the decoder (see [shape]).
// So a decoder must not let the piece's words decide what it does.
func (b *Builder) Text(piece gjson.Result, into *Span) {
	if text := b.textPieces.next(piece); text != "" {
		b.lastUse = pieceUse{piece: piece, bytes: len(text), into: into}
		b.addText(text, into)
	}
}

func (b *Builder) addText(text string, into *Span) {
	if text == "" {
		return
	}
	b.CountBytes(len(text))
	Write(&b.text, text)
	into.add(&b.text, len(text))
	b.show(b.think.next(text))
}

// Reasoning is like Text for a piece of reasoning. If into is nil, the piece is
// emitted but not kept.
func (b *Builder) Reasoning(piece gjson.Result, into *Span) {
	if text := b.reasoningPieces.next(piece); text != "" {
		b.lastUse = pieceUse{piece: piece, bytes: len(text), reasoning: true, into: into}
		b.addReasoning(text, into)
	}
}

func (b *Builder) addReasoning(text string, into *Span) {
	if text == "" {
		return
	}
	b.CountBytes(len(text))
	if into != nil {
		Write(&b.reasoning, text)
		into.add(&b.reasoning, len(text))
	}
	b.show(text, "")
}

// repeat adds a piece, which is a valid JSON string, in the same way as an earlier one.
func (b *Builder) repeat(use *pieceUse, quoted string) {
	if use.reasoning {
		b.addReasoning(b.reasoningPieces.nextQuoted(quoted), use.into)
	} else {
		b.addText(b.textPieces.nextQuoted(quoted), use.into)
	}
}

// show emits whichever of reasoning and text is not empty.
func (b *Builder) show(reasoning, text string) {
	if reasoning != "" {
		b.answering = false
		b.sawReasoning = true
		b.emit(llm.Delta{Kind: llm.DeltaReasoning, Text: reasoning})
	}
	if text != "" {
		b.answering = true
		b.answerLength += len(text)
		b.emit(llm.Delta{Kind: llm.DeltaText, Text: text})
	}
}

// Write appends text to builder, and doubles the buffer when it is full. WriteString
// alone grows it in smaller steps, and so copies a long text four times over.
func Write(builder *strings.Builder, text string) {
	builder.Grow(len(text))
	builder.WriteString(text)
}

// CountItem is like CountBytes for a call, block or part that the decoder keeps itself.
func (b *Builder) CountItem(item gjson.Result) { b.CountBytes(itemSize + len(item.Raw)) }

// NoteProgress restarts the idle timeout, for model data that is not kept.
func (b *Builder) NoteProgress() { b.size++ }

// CountBytes counts model data that is kept against the limit on a reply's size.
// It restarts the idle timeout, and takes back any earlier finish reason.
func (b *Builder) CountBytes(bytes int) {
	b.size += bytes
	b.UndoFinish()
}

// IsPlainJSON reports whether the body is plain JSON, and no event stream.
func (b *Builder) IsPlainJSON() bool { return !b.isEventStream }

// reply emits whatever was held back, ends the open calls and returns the reply.
func (b *Builder) reply() llm.Reply {
	b.show(b.reasoningPieces.rest(), "")
	rest := b.textPieces.rest()
	b.text.WriteString(rest)
	b.show(b.think.next(rest))
	b.show(b.think.rest())

	text := b.text.String()
	message := &llm.Message{Role: llm.RoleAssistant, Text: text[len(text)-b.answerLength:]}
	stop := llm.StopEnd
	for _, call := range b.calls {
		call.End()
		message.Calls = append(message.Calls, llm.ToolCall{ID: call.id, Name: call.name, Arguments: call.Arguments()})
		stop = llm.StopToolCalls
	}
	return llm.Reply{Message: message, Stop: cmp.Or(b.stop, stop), Paused: b.paused}
}

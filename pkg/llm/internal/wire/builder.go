package wire

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/clip"
)

const (
	maxReply = 128 << 20
	// itemSize is counted for the bookkeeping of a call, block or part.
	itemSize = 256
)

var errReplyTooLong = errors.New("a reply of over 128 MiB")

// A Builder assembles a reply, and emits its pieces as they come. Methods that
// take a JSON string ignore any other value.
type Builder struct {
	emit      func(llm.Delta)
	toolNames map[string]string

	// text ends in the answer, which is its last answerLength bytes.
	text, reasoning             strings.Builder
	answerLength                int
	lastUse                     pieceUse
	textPieces, reasoningPieces joiner
	think                       thinkSplitter
	calls                       []*Call

	// size bounds the reply's memory. Its growth tells data from keep-alives.
	size int

	ending
	reasoned bool
	framed   bool // the payloads come in events
}

// Text adds a piece of the answer, and notes it in a span, which may be nil.
// A payload that differs from this one only in the piece may not reach the
// decoder, so what it does with a piece must not depend on its words.
func (b *Builder) Text(piece gjson.Result, into *Span) {
	if text := b.textPieces.next(piece); text != "" {
		b.lastUse = pieceUse{piece: piece, bytes: len(text), into: into}
		b.CountBytes(len(text))
		Write(&b.text, text)
		into.add(&b.text, len(text))
		b.show(b.think.next(text))
	}
}

// Reasoning is like Text for a piece of reasoning, which is kept only in a span.
func (b *Builder) Reasoning(piece gjson.Result, into *Span) {
	if text := b.reasoningPieces.next(piece); text != "" {
		b.lastUse = pieceUse{piece: piece, bytes: len(text), reasoning: true, into: into}
		b.CountBytes(len(text))
		if into != nil {
			Write(&b.reasoning, text)
			into.add(&b.reasoning, len(text))
		}
		b.show(text, "")
	}
}

func (b *Builder) show(reasoning, text string) {
	if reasoning != "" {
		b.answering, b.reasoned = false, true
		b.emit(llm.Delta{Kind: llm.DeltaReasoning, Text: reasoning})
	}
	if text != "" {
		b.answering = true
		b.answerLength += len(text)
		b.emit(llm.Delta{Kind: llm.DeltaText, Text: text})
	}
}

// Write appends text to builder, whose room it doubles when it runs out:
// strings.Builder alone would copy a long text four times over.
func Write(builder *strings.Builder, text string) {
	builder.Grow(len(text))
	builder.WriteString(text)
}

// CountItem accounts for an item of model data that the decoder holds on to itself.
func (b *Builder) CountItem(item gjson.Result) { b.CountBytes(itemSize + len(item.Raw)) }

// NoteProgress notes model data that nobody keeps.
func (b *Builder) NoteProgress() { b.size++ }

// CountBytes accounts for bytes of model data that are kept.
func (b *Builder) CountBytes(bytes int) {
	b.size += bytes
	b.UndoFinish()
}

// IsPlainJSON reports whether the body is plain JSON, and no event stream.
func (b *Builder) IsPlainJSON() bool { return !b.framed }

func (b *Builder) reply() llm.Reply {
	b.show(b.reasoningPieces.rest(), "")
	rest := b.textPieces.rest()
	b.text.WriteString(rest)
	b.show(b.think.next(rest))
	b.show(b.think.rest())
	message := &llm.Message{Role: llm.RoleAssistant, Text: b.text.String()[b.text.Len()-b.answerLength:]}
	stop := llm.StopEnd
	for _, call := range b.calls {
		call.End()
		message.Calls = append(message.Calls, llm.ToolCall{ID: call.id, Name: call.name, Arguments: call.Arguments()})
		stop = llm.StopToolCalls
	}
	return llm.Reply{Message: message, Stop: cmp.Or(b.stop, stop), Paused: b.paused}
}

// A Call is a tool call in the making.
type Call struct {
	builder   *Builder
	index     int
	id, name  string
	pieces    joiner
	arguments strings.Builder
	ended     bool
}

// StartCall begins a call to the tool that the model knows by name.
func (b *Builder) StartCall(id, name string) *Call {
	b.CountBytes(itemSize + len(id) + len(name))
	b.show(b.think.rest())
	b.answering = true
	name, _, _ = strings.Cut(name, "<|") // some servers leave a token such as <|channel|> after it
	// Clones, so as not to pin the whole payload.
	id, name = strings.Clone(clip.Valid(id)), cmp.Or(b.toolNames[name], strings.Clone(clip.Valid(name)))
	call := &Call{builder: b, index: len(b.calls), id: id, name: name}
	b.calls = append(b.calls, call)
	b.emit(llm.Delta{Kind: llm.DeltaCallStart, Call: call.index, ID: call.id, Name: call.name})
	return call
}

// Add adds to the arguments: a string is a piece of their text, and an object
// is all of it.
func (c *Call) Add(piece gjson.Result) {
	if piece.Type == gjson.JSON {
		c.write(clip.Valid(piece.Raw))
	} else {
		c.write(c.pieces.next(piece))
	}
}

func (c *Call) write(text string) {
	if text != "" && !c.ended {
		c.builder.CountBytes(len(text))
		Write(&c.arguments, text)
		c.builder.emit(llm.Delta{Kind: llm.DeltaCallArguments, Call: c.index, Text: text})
	}
}

// Arguments returns the arguments so far.
func (c *Call) Arguments() string { return c.arguments.String() }

// End closes the call. The end of the reply closes those still open.
func (c *Call) End() {
	if !c.ended {
		c.write(c.pieces.rest())
		c.ended = true
		c.builder.emit(llm.Delta{Kind: llm.DeltaCallEnd, Call: c.index})
	}
}

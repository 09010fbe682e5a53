package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/clip"
)

// A Call is a tool call whose arguments are still arriving.
type Call struct {
	builder   *Builder
	index     int
	id, name  string
	pieces    pieceJoiner
	arguments strings.Builder
	ended     bool
}

// StartCall begins a call to the tool that the model knows by name.
func (b *Builder) StartCall(id, name string) *Call {
	b.CountBytes(itemSize + len(id) + len(name))
	b.show(b.think.rest())
	b.answering = true
	name, _, _ = strings.Cut(name, "<|") // some servers leave a token such as <|channel|> after it
	// Both are cloned, because a substring would keep the whole payload in memory.
	id = strings.Clone(clip.Valid(id))
	name = cmp.Or(b.toolNames[name], strings.Clone(clip.Valid(name)))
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

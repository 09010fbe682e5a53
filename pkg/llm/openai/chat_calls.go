package openai

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm/internal/wire"
)

// A callAssembler sorts the pieces of tool calls into calls. No field can be
// trusted alone: servers omit or repeat the index, the id and the name.
type callAssembler struct {
	reply   *wire.Builder
	calls   []*chatCall // in order of arrival
	started []*chatCall // in the reply's order
	byIndex map[int]*chatCall
	byID    map[callKey]*chatCall
}

type callKey struct {
	index int
	id    string
}

// A chatCall is what is known so far of one call.
type chatCall struct {
	id, name     string
	call         *wire.Call     // nil until the name is known
	early        []gjson.Result // arguments that came before the name
	extraContent string
	braces       braceCounter
	// nameRepeated means that the name came again after the arguments. It was
	// either an echo or the start of a next call; what follows tells which.
	nameRepeated bool
}

// A callPiece is one entry of tool_calls. Its index is -1 if it has none.
type callPiece struct {
	callKey
	name                    string
	arguments, extraContent gjson.Result
}

func readCallPiece(raw gjson.Result) callPiece {
	piece := callPiece{callKey: callKey{index: -1}}
	for key, value := range raw.ForEach {
		switch key.Str {
		case "index":
			if value.Type == gjson.Number {
				piece.index = int(value.Num)
			}
		case "id":
			piece.id = value.String()
		case "extra_content":
			piece.extraContent = value
		case "function":
			for key, value := range value.ForEach {
				switch key.Str {
				case "name":
					piece.name = value.Str
				case "arguments":
					piece.arguments = value
				}
			}
		}
	}
	return piece
}

// add takes one entry of tool_calls, which may be known to be a whole call.
func (a *callAssembler) add(raw gjson.Result, whole bool) {
	piece := readCallPiece(raw)
	c := cmp.Or(a.byID[piece.callKey], a.byIndex[piece.index])
	if c == nil && piece.name == "" && piece.id == "" {
		if piece.arguments.String() == "" {
			return
		}
		if piece.index < 0 && len(a.calls) > 0 {
			c = a.calls[len(a.calls)-1]
		}
	}
	switch {
	case c == nil || whole:
		c = a.open(piece)
	case c.repeatedBy(piece):
		piece.arguments = gjson.Result{}
	case c.endedBy(piece):
		if c.nameRepeated {
			piece.name = cmp.Or(piece.name, c.name)
		}
		c = a.open(piece)
	case piece.id == "" && piece.name != "" && c.complete():
		c.nameRepeated = true
	}
	a.byIndex[piece.index] = c
	if piece.extraContent.IsObject() {
		a.reply.CountItem(piece.extraContent)
		c.extraContent = piece.extraContent.Raw
	}
	if c.call == nil {
		c.id = cmp.Or(c.id, piece.id)
		c.name = piece.name
		if c.name == "" {
			a.reply.CountItem(raw)
			if piece.arguments.String() != "" {
				c.early = append(c.early, piece.arguments)
			}
			return
		}
		a.start(c)
	}
	c.call.Add(piece.arguments)
}

// repeatedBy reports whether piece only sums up a call that has been streamed.
func (c *chatCall) repeatedBy(piece callPiece) bool {
	sameID := piece.id != "" && piece.id == c.id
	return sameID && c.complete() && piece.arguments.String() == c.call.Arguments()
}

// endedBy reports whether piece, which has c's index or id, starts another call.
func (c *chatCall) endedBy(piece callPiece) bool {
	newID := piece.id != "" && c.id != "" && piece.id != c.id
	opensObject := strings.HasPrefix(piece.arguments.String(), "{")
	if piece.name == "" {
		looksNew := newID || opensObject && c.nameRepeated
		return looksNew && c.complete()
	}
	newName := c.name != "" && piece.name != c.name
	if newID || newName {
		return true
	}
	return opensObject && c.complete()
}

func (a *callAssembler) open(piece callPiece) *chatCall {
	if a.byIndex == nil {
		a.byIndex = map[int]*chatCall{}
		a.byID = map[callKey]*chatCall{}
	}
	c := &chatCall{}
	a.calls = append(a.calls, c)
	if piece.id != "" {
		a.byID[piece.callKey] = c
	}
	return c
}

func (a *callAssembler) start(c *chatCall) {
	a.started = append(a.started, c)
	c.call = a.reply.StartCall(c.id, c.name)
	for _, arguments := range c.early {
		c.call.Add(arguments)
	}
}

// close returns an object of extra members for each call, or nil if none has any.
func (a *callAssembler) close() wire.JSON {
	for _, c := range a.calls {
		if c.call == nil && len(c.early) > 0 {
			a.start(c) // it has no name, but the model must hear of that mistake
		}
	}
	var extras wire.JSON
	needed := false
	for _, c := range a.started {
		if c.extraContent == "" {
			extras.Add(`{}`)
		} else {
			extras.Add(`{"extra_content":?}`, wire.Raw(c.extraContent))
			needed = true
		}
	}
	if !needed {
		return nil
	}
	return extras
}

// complete reports whether the arguments have closed the object that they opened.
func (c *chatCall) complete() bool { return c.call != nil && c.braces.closed(c.call.Arguments()) }

// A braceCounter tells when a growing JSON object has closed. It reads each byte once.
type braceCounter struct {
	read, depth               int
	opened, inString, escaped bool
}

func (n *braceCounter) closed(text string) bool {
	for ; n.read < len(text); n.read++ {
		switch c := text[n.read]; {
		case n.escaped:
			n.escaped = false
		case c == '"':
			n.inString = !n.inString
		case n.inString:
			n.escaped = c == '\\'
		case c == '{':
			n.opened = true
			n.depth++
		case c == '}':
			n.depth--
		}
	}
	return n.opened && n.depth == 0
}

package wire

import (
	"slices"
	"strings"

	"agentctl/pkg/llm"
)

const (
	thinkOpen, thinkClose = "<think>", "</think>"
	space                 = " \t\r\n"
	maxSpaceBeforeThink   = 64
)

// thoughtMarks are what models put round their reasoning, which a server that
// does not know the model leaves in the text.
var thoughtMarks = [...]struct{ open, close string }{
	{thinkOpen, thinkClose},
	{"[THINK]", "[/THINK]"},                    // Mistral
	{"<|channel>thought", "<channel|>"},        // Gemma
	{"<|channel|>", "final<|message|>"},        // Harmony, where only the final channel is the answer
	{"<|start|>assistant", "final<|message|>"}, // the same
}

// A thinkSplitter separates a block of reasoning at the start of a streamed text
// from the answer after it.
type thinkSplitter struct {
	state thinkState
	close string // the mark that ends the thought
	held  string // what may yet turn out to be a mark
}

type thinkState int

const (
	beforeThink thinkState = iota
	insideThink
	afterThink
	inText
)

// next splits a piece. It holds back an end that may be the start of a mark.
func (t *thinkSplitter) next(piece string) (reasoning, text string) {
	if t.state == inText {
		return "", piece
	}
	piece = t.held + piece
	t.held = ""
	if t.state == beforeThink {
		piece = t.open(piece)
	}
	if t.state == insideThink {
		var closed bool
		reasoning, piece, closed = strings.Cut(piece, t.close)
		if !closed {
			at := startOfPartialMark(reasoning, t.close)
			t.held = reasoning[at:]
			return reasoning[:at], ""
		}
		t.state = afterThink
	}
	if t.state == afterThink {
		piece = strings.TrimLeft(piece, space)
		if piece != "" {
			t.state = inText
		}
	}
	return reasoning, piece
}

// startOfPartialMark returns where the longest end of text that starts mark
// begins, which is len(text) if there is none.
func startOfPartialMark(text, mark string) int {
	at := max(0, len(text)-len(mark))
	for !strings.HasPrefix(mark, text[at:]) {
		at++
	}
	return at
}

// open returns what follows the opening mark, if piece starts with one.
func (t *thinkSplitter) open(piece string) string {
	start := strings.TrimLeft(piece, space)
	for _, marks := range thoughtMarks {
		if rest, ok := strings.CutPrefix(start, marks.open); ok {
			t.state = insideThink
			t.close = marks.close
			return rest
		}
		if strings.HasPrefix(marks.open, start) && len(piece) <= maxSpaceBeforeThink {
			t.held = piece
			return ""
		}
	}
	t.state = inText
	return piece
}

// rest returns what was held back for a mark that never came.
func (t *thinkSplitter) rest() (reasoning, text string) {
	held := t.held
	t.held = ""
	if t.state == insideThink {
		return held, ""
	}
	if held != "" {
		t.state = inText
	}
	return "", held
}

// withoutUnopenedThought drops all up to a line that holds only the closing
// tag. The opening one was then in the server's template. The text stays whole
// if it may be about the tag: in a code block, or when the request has one too.
// What it drops has already been emitted as text.
func withoutUnopenedThought(text string, req llm.Request) string {
	thought, rest, found := strings.Cut(text, thinkClose)
	if !found {
		return text
	}
	restOfLine, _, _ := strings.Cut(rest, "\n")
	aloneOnLine := Blank(thought[strings.LastIndexByte(thought, '\n')+1:]) && Blank(restOfLine)
	if !aloneOnLine || strings.Contains(thought, thinkOpen) {
		return text
	}
	inCodeBlock := strings.Count(thought, "```")%2 == 1
	if inCodeBlock || mentionsThinkTag(req) {
		return text
	}
	return strings.TrimLeft(rest, space)
}

func mentionsThinkTag(req llm.Request) bool {
	has := func(text string) bool { return strings.Contains(text, "think>") }
	return has(req.System) || slices.ContainsFunc(req.Messages, func(message *llm.Message) bool {
		return has(message.Text) || slices.ContainsFunc(message.Results, func(result llm.ToolResult) bool { return has(result.Text) })
	})
}

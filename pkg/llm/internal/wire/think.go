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

// A thinkSplitter tells a thought that opens a reply from the text after it.
type thinkSplitter struct {
	place thinkPlace
	close string // the mark that ends the thought
	held  string // what may yet turn out to be a mark
}

type thinkPlace int

const (
	beforeThink thinkPlace = iota
	insideThink
	afterThink
	inText
)

func (t *thinkSplitter) next(piece string) (reasoning, text string) {
	if t.place == inText {
		return "", piece
	}
	piece, t.held = t.held+piece, ""
	if t.place == beforeThink {
		piece = t.open(piece)
	}
	if t.place == insideThink {
		var closed bool
		if reasoning, piece, closed = strings.Cut(piece, t.close); !closed {
			at := max(0, len(reasoning)-len(t.close))
			for !strings.HasPrefix(t.close, reasoning[at:]) {
				at++
			}
			t.held = reasoning[at:]
			return reasoning[:at], ""
		}
		t.place = afterThink
	}
	if t.place == afterThink {
		if piece = strings.TrimLeft(piece, space); piece != "" {
			t.place = inText
		}
	}
	return reasoning, piece
}

// open returns what follows the opening mark, if piece starts with one.
func (t *thinkSplitter) open(piece string) string {
	start := strings.TrimLeft(piece, space)
	for _, marks := range thoughtMarks {
		if rest, ok := strings.CutPrefix(start, marks.open); ok {
			t.place, t.close = insideThink, marks.close
			return rest
		}
		if strings.HasPrefix(marks.open, start) && len(piece) <= maxSpaceBeforeThink {
			t.held = piece
			return ""
		}
	}
	t.place = inText
	return piece
}

// rest returns what was held back for a mark that never came.
func (t *thinkSplitter) rest() (reasoning, text string) {
	held := t.held
	t.held = ""
	if t.place == insideThink {
		return held, ""
	}
	if held != "" {
		t.place = inText
	}
	return "", held
}

// withoutUnopenedThought drops all up to a line that holds only the closing
// tag. The opening one was then in the server's template. The text stays whole
// if it may be about the tag: in a code block, or when the request has one too.
func withoutUnopenedThought(text string, req llm.Request) string {
	thought, rest, found := strings.Cut(text, thinkClose)
	if !found {
		return text
	}
	restOfLine, _, _ := strings.Cut(rest, "\n")
	aloneOnLine := Blank(thought[strings.LastIndexByte(thought, '\n')+1:]) && Blank(restOfLine)
	if !aloneOnLine || strings.Contains(thought, thinkOpen) || strings.Count(thought, "```")%2 == 1 || mentionsThinkTag(req) {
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

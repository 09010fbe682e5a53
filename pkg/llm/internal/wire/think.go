package wire

import "strings"

const (
	thinkOpen, thinkClose = "<think>", "</think>"
	space                 = " \t\r\n"
	maxSpaceBeforeThink   = 64
)

// A thinkSplitter tells a think block that opens a reply from the text after it.
type thinkSplitter struct {
	place thinkPlace
	held  string // what may yet turn out to be a tag
}

type thinkPlace int

const (
	beforeThink thinkPlace = iota
	insideThink
	afterThink
	inText
)

func (t *thinkSplitter) next(piece string) (reasoning, text string) {
	piece, t.held = t.held+piece, ""
	if t.place == beforeThink {
		start := strings.TrimLeft(piece, space)
		if rest, ok := strings.CutPrefix(start, thinkOpen); ok {
			t.place, piece = insideThink, rest
		} else if strings.HasPrefix(thinkOpen, start) && len(piece) <= maxSpaceBeforeThink {
			t.held = piece
			return "", ""
		} else {
			t.place = inText
		}
	}
	if t.place == insideThink {
		var closed bool
		if reasoning, piece, closed = strings.Cut(piece, thinkClose); !closed {
			if at := strings.LastIndexByte(reasoning, '<'); at >= 0 && strings.HasPrefix(thinkClose, reasoning[at:]) {
				reasoning, t.held = reasoning[:at], reasoning[at:]
			}
			return reasoning, ""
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

// rest returns what was held back for a tag that never came.
func (t *thinkSplitter) rest() (reasoning, text string) {
	held := t.held
	t.held = ""
	if t.place == insideThink {
		return held, ""
	}
	return "", held
}

package wire

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A joiner decodes the JSON strings that are the pieces of one text. A piece
// may end inside a character, which then waits for the next.
type joiner struct {
	held string // as it was in the JSON
}

func (j *joiner) next(piece gjson.Result) string {
	if piece.Type != gjson.String {
		return ""
	}
	raw := j.held + piece.Raw[1:len(piece.Raw)-1]
	whole := wholeLength(raw)
	if j.held == "" && whole == len(raw) {
		return valid(piece.Str)
	}
	j.held = raw[whole:]
	return valid(gjson.Parse(`"` + raw[:whole] + `"`).Str)
}

// rest returns what stands for a character that was never completed.
func (j *joiner) rest() string {
	if j.held == "" {
		return ""
	}
	j.held = ""
	return "\uFFFD"
}

// wholeLength returns the length of raw without the first half of a surrogate
// pair, or the first bytes of a UTF-8 sequence, at its end.
func wholeLength(raw string) int {
	if at := len(raw) - len(`\ud83d`); at >= 0 && raw[at] == '\\' && raw[at+1] == 'u' &&
		raw[at+2]|0x20 == 'd' && strings.IndexByte("89abAB", raw[at+3]) >= 0 {
		if backslashes := at - len(strings.TrimRight(raw[:at], `\`)); backslashes%2 == 0 {
			return at
		}
	}
	for at := len(raw) - 1; at >= 0 && at > len(raw)-utf8.UTFMax; at-- {
		if utf8.RuneStart(raw[at]) {
			if !utf8.FullRuneInString(raw[at:]) {
				return at
			}
			break
		}
	}
	return len(raw)
}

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

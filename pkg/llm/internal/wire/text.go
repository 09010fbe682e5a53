package wire

import (
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/x/clip"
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
		return clip.Valid(piece.Str)
	}
	j.held = raw[whole:]
	return clip.Valid(gjson.Parse(`"` + raw[:whole] + `"`).Str)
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
	return len(clip.Whole(raw))
}

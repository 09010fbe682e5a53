package wire

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentctl/pkg/x/clip"
)

// A pieceJoiner decodes the JSON strings that are the pieces of one text. A piece
// may end inside a character, which then waits for the next.
type pieceJoiner struct {
	held string // as it was in the JSON
}

func (j *pieceJoiner) next(piece gjson.Result) string {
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

// nextQuoted is next for a valid JSON string that has not been parsed. Most need no parsing.
func (j *pieceJoiner) nextQuoted(quoted string) string {
	raw := quoted[1 : len(quoted)-1]
	if j.held == "" && !strings.Contains(raw, `\`) && utf8.ValidString(raw) {
		return raw
	}
	return j.next(gjson.Parse(quoted))
}

// rest returns what stands for a character that was never completed.
func (j *pieceJoiner) rest() string {
	if j.held == "" {
		return ""
	}
	j.held = ""
	return "\uFFFD"
}

// wholeLength returns the length of raw without the first half of a surrogate
// pair, or the first bytes of a UTF-8 sequence, at its end.
func wholeLength(raw string) int {
	at := len(raw) - len(`\ud83d`)
	if at >= 0 && isHighSurrogate(raw[at:]) {
		backslashesBefore := at - len(strings.TrimRight(raw[:at], `\`))
		if backslashesBefore%2 == 0 { // so this backslash is not itself escaped
			return at
		}
	}
	return len(clip.Whole(raw))
}

// isHighSurrogate reports whether six bytes are an escape from \ud800 to \udbff.
func isHighSurrogate(escape string) bool {
	isInDRange := strings.HasPrefix(escape, `\ud`) || strings.HasPrefix(escape, `\uD`)
	return isInDRange && strings.IndexByte("89abAB", escape[3]) >= 0
}

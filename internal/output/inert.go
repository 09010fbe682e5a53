package output

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"agentctl/pkg/x/jsontext"
)

// Inert returns message as one line that neither a terminal nor a CI runner
// acts on, wherever on a line it stands.
func Inert(message string) string {
	var parts []string
	for line := range strings.Lines(withoutControls(message)) {
		if line = strings.TrimSpace(line); line != "" {
			parts = append(parts, line)
		}
	}
	line := strings.Join(parts, " ")
	if opensCommand(line) {
		line = commandGuard + line
	}
	return string(appendUnmarked(nil, line))
}

// A controlFilter drops the control characters, but for newline and tab, from a
// text that comes in pieces. It drops a colour or cursor sequence whole. Of other
// sequences the text stays, so that one without an end hides nothing.
type controlFilter struct {
	previous   rune
	inSequence bool
}

func (f *controlFilter) append(dst []byte, text string) []byte {
	for _, r := range text {
		previous, inSequence := f.previous, f.inSequence
		f.previous, f.inSequence = r, false
		switch {
		case previous == '\x1b' && r == '[', inSequence && '0' <= r && r <= '?':
			f.inSequence = true
		case inSequence && '@' <= r && r <= '~', previous == '\r' && r == '\n':
		case r == '\r', r == '\u2028', r == '\u2029':
			dst = append(dst, '\n')
		case r == '\n', r == '\t', !unicode.IsControl(r):
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

func withoutControls(text string) string {
	return string(new(controlFilter).append(make([]byte, 0, len(text)), text))
}

// commandGuard goes before a line that opensCommand. It has to be visible: the
// runner skips what is not.
const commandGuard = "· "

// opensCommand reports whether GitHub's runner may take line for a command.
func opensCommand(line string) bool {
	return strings.HasPrefix(strings.TrimLeftFunc(line, invisible), "::")
}

func invisible(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.P, unicode.S) }

// appendUnmarked appends text with a space inside each marker, such as "##[", that a CI runner
// would take for the start of a command.
func appendUnmarked(dst []byte, text string) []byte {
	for {
		before, after, found := strings.Cut(text, "[")
		dst = append(dst, before...)
		if !found {
			return dst
		}
		if jsontext.EndsInMarker(dst) {
			dst = append(dst, ' ')
		}
		dst, text = append(dst, '['), after
	}
}

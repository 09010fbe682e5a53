package instructions

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxPathLength = 1024
	// lineMarks may come before the text of a line: indentation, and the marks of lists and quotes.
	lineMarks = " \t>-*+.0123456789"
)

// importsIn returns the paths that text imports, which are relative to dir.
func importsIn(dir, text string) (names []string) {
	for _, line := range proseLines(text) {
		for _, m := range mentionsIn(withoutCodeSpans(line)) {
			if name := m.path(dir); name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// proseLines returns the lines outside fenced code. As in CommonMark, a block ends only
// at a fence of its own kind that is at least as long, and has nothing after it.
func proseLines(text string) (lines []string) {
	opening := ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(strings.TrimLeft(line, lineMarks))
		fence, rest := cutFence(line)
		switch {
		case opening != "":
			if strings.HasPrefix(fence, opening) && rest == "" {
				opening = ""
			}
		case fence != "":
			opening = fence
		default:
			lines = append(lines, line)
		}
	}
	return lines
}

func cutFence(line string) (fence, rest string) {
	if strings.HasPrefix(line, "~~~") {
		return cutRun(line, "~")
	}
	fence, rest = cutRun(line, "`")
	if len(fence) >= 3 && !strings.Contains(rest, "`") {
		return fence, rest
	}
	return "", line
}

// cutRun splits text after the marks that it starts with.
func cutRun(text, mark string) (run, rest string) {
	rest = strings.TrimLeft(text, mark)
	return text[:len(text)-len(rest)], rest
}

// withoutCodeSpans empties what is between backticks.
func withoutCodeSpans(line string) string {
	var prose strings.Builder
	for {
		start := strings.IndexByte(line, '`')
		if start < 0 {
			return prose.String() + line
		}
		ticks, rest := cutRun(line[start:], "`")
		prose.WriteString(line[:start] + ticks)
		line = rest
		if _, after, closed := strings.Cut(rest, ticks); closed {
			line = after
		}
	}
}

// A mention is an @ that may be followed by a path, or by a person's handle or a package's scope.
type mention struct {
	text       string // from the @ to the next mention
	startsLine bool
}

// mentionsIn passes over an @ within a word or a path, as in an email address.
func mentionsIn(line string) (mentions []mention) {
	end := len(line)
	for at := len(line) - 1; at >= 0; at-- {
		if line[at] != '@' {
			continue
		}
		if at > 0 && isInWordOrPath(line[at-1]) {
			continue
		}
		end = min(end, at+maxPathLength)
		mentions = append(mentions, mention{text: line[at+1 : end], startsLine: at == 0})
		end = at
	}
	slices.Reverse(mentions)
	return mentions
}

func isInWordOrPath(b byte) bool { return isAlphanumeric(b) || b == '/' || b == '\\' }

// path returns the longest start of m that names a file in dir, since a path may hold
// spaces and punctuation. Failing that it returns what looks like a path, or "".
func (m mention) path(dir string) string {
	word := m.firstWord()
	isAlone := m.startsLine && word == m.text
	for _, name := range slices.Backward(possiblePaths(m.text)) {
		info, err := os.Lstat(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		// In a sentence, @docs is more likely a team than the folder.
		if !info.IsDir() || isAlone || strings.Contains(name, "/") {
			return name
		}
	}
	names := possiblePaths(word)
	if len(names) == 0 {
		return ""
	}
	if i := slices.IndexFunc(names, isMarkdown); i >= 0 {
		return names[i]
	}
	name := names[0]
	first, _, _ := strings.Cut(name, "/")
	startsLikePath := slices.Contains([]string{".", "..", "~"}, first)
	isLoneFileName := isAlone && name == word && filepath.Ext(name) != ""
	if startsLikePath || isLoneFileName {
		return name
	}
	return ""
}

// firstWord ends at the first space that has no backslash before it.
func (m mention) firstWord() string {
	for i, r := range m.text {
		if unicode.IsSpace(r) && !strings.HasSuffix(m.text[:i], `\`) {
			return m.text[:i]
		}
	}
	return m.text
}

// possiblePaths returns each start of text at which a path could end, the shortest first.
func possiblePaths(text string) (names []string) {
	text = strings.ReplaceAll(text, `\ `, " ") + " "
	if text[0] == ' ' {
		return nil
	}
	for i := range text {
		if name := text[:i]; !continuesPath(text[i:]) && strings.Trim(name, "./~") != "" {
			names = append(names, name)
		}
	}
	return names
}

// continuesPath reports whether rest starts in the middle of a name, as .bak does after notes.md.
func continuesPath(rest string) bool {
	rest = strings.TrimLeft(rest, "._-")
	return rest != "" && (rest[0] == '/' || isAlphanumeric(rest[0]))
}

// isAlphanumeric knows only ASCII, as Chinese and Japanese put no space around a path.
func isAlphanumeric(b byte) bool {
	return b < utf8.RuneSelf && (unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)))
}

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

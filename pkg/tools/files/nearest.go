package files

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// notFound shows the model what the file has where it probably meant, which saves it a read.
func notFound(text string, c change) error {
	const maxShown = 3000
	count := strings.Count(strings.TrimSuffix(c.Old, "\n"), "\n") + 1
	first, ok := nearestLine(text, c.Old, count)
	if !ok {
		return errors.New("old was not found, nor anything like it; read the file and copy the text exactly")
	}
	start := skipLines(text, 0, first-1)
	near := text[start:skipLines(text, start, count)]
	made := ""
	if strings.TrimSpace(c.New) != "" && strings.Contains(near, c.New) && !strings.Contains(c.Old, c.New) {
		made = " It already holds new."
	}
	return fmt.Errorf("old was not found.%s%s The nearest text, to copy from, is at line %d:\n%.*s",
		made, invisibleDifference(near, c.Old), first, maxShown, near)
}

func skipLines(text string, at, n int) int {
	for ; n > 0 && at < len(text); n-- {
		line, _, ended := strings.Cut(text[at:], "\n")
		at += len(line)
		if ended {
			at++
		}
	}
	return at
}

// nearestLine returns where count lines of text share the most words, line for
// line, with passage, unless that is under half of them.
func nearestLine(text, passage string, count int) (int, bool) {
	type word struct{ line, lastVoted int }
	words, total := map[string]*word{}, 0
	eachWord(passage, func(line int, name string) {
		if words[name] == nil {
			words[name] = &word{line: line}
			total += len(name)
		}
	})
	// Each word votes for the line at which the passage would start. Only the last
	// count lines can still get votes.
	type tally struct{ first, votes int }
	tallies := make([]tally, count)
	var best tally
	eachWord(text, func(line int, name string) {
		w := words[name]
		if w == nil || w.lastVoted == line || line < w.line {
			return
		}
		first := line - w.line + 1
		t := &tallies[first%count]
		if t.first != first {
			*t = tally{first: first}
		}
		w.lastVoted = line
		t.votes += len(name)
		if t.votes > best.votes {
			best = *t
		}
	})
	return best.first, best.votes > 0 && 2*best.votes >= total
}

func eachWord(text string, visit func(line int, word string)) {
	number := 0
	for line := range strings.Lines(text) {
		number++
		for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !isWordPart(r) }) {
			visit(number, word)
		}
	}
}

// invisibleDifference names the first character in which two texts differ, if it could
// be overlooked, as a curly quote or a zero-width space can.
func invisibleDifference(near, old string) string {
	near, old = squeeze(near), squeeze(old)
	firstWord := old[:len(old)-len(strings.TrimLeftFunc(old, isWordPart))]
	near = near[max(0, strings.Index(near, firstWord)):]
	for _, given := range old {
		actual, size := utf8.DecodeRuneInString(near)
		if actual == given {
			near = near[size:]
			continue
		}
		if size > 0 && max(actual, given) >= utf8.RuneSelf {
			return fmt.Sprintf(" The file has %#U where old has %#U.", actual, given)
		}
		break
	}
	return ""
}

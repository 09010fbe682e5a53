package files

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// matchLoosely finds the one passage of text that differs from c.Old only in white
// space, and fits c.New to it. It gives up wherever it would have to guess.
func matchLoosely(text string, c change) (splice, bool) {
	if squeeze(c.Old) == squeeze(c.New) { // the change is about white space, which the model has got wrong
		return splice{}, false
	}
	start, end, ok := findSqueezed(text, c.Old)
	if !ok {
		return splice{}, false
	}
	before := strings.TrimRightFunc(text[:start], isBlank)
	if strings.TrimRightFunc(c.Old, isBlank) != c.Old {
		end = len(text) - len(strings.TrimLeftFunc(text[end:], isBlank))
	}
	// A passage that starts a line may have been given without the line's indentation.
	startsLine := before == "" || strings.HasSuffix(before, "\n")
	indented := indentOf(c.Old) != ""
	if startsLine && (indented || strings.Contains(c.Old, "\n")) {
		if fitted, ok := fit(text[len(before):end], c, 0); ok || indented {
			return splice{len(before), end, fitted}, ok
		}
	} else if indented {
		start = len(before)
	}
	fitted, ok := fit(text[start:end], c, 1)
	return splice{start, end, fitted}, ok
}

func isBlank(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) }

func isGap(r rune) bool { return r == '\n' || isBlank(r) }

func isWordPart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeftFunc(line, isBlank))] }

// squeeze drops the blanks at the ends of each line, and makes one space of any others.
func squeeze(text string) string {
	var squeezed strings.Builder
	for line := range strings.Lines(text) {
		gap := ""
		for word := range strings.FieldsFuncSeq(line, isGap) {
			squeezed.WriteString(gap)
			squeezed.WriteString(word)
			gap = " "
		}
		if strings.HasSuffix(line, "\n") {
			squeezed.WriteByte('\n')
		}
	}
	return squeezed.String()
}

// findSqueezed returns the only place where text holds passage once both are
// squeezed, without the blanks at its ends. It splits no word.
func findSqueezed(text, passage string) (start, end int, ok bool) {
	const maxTries = 100
	all, part := squeeze(text), squeeze(passage)
	if strings.TrimSpace(part) == "" {
		return 0, 0, false
	}
	first, _ := utf8.DecodeRuneInString(passage)
	last, _ := utf8.DecodeLastRuneInString(passage)
	found := -1
	for from, tries := 0, 0; ; from, tries = from+1, tries+1 {
		i := strings.Index(all[from:], part)
		if i < 0 {
			break
		}
		from += i
		before, _ := utf8.DecodeLastRuneInString("\n" + all[max(0, from-utf8.UTFMax):from])
		after, _ := utf8.DecodeRuneInString(all[from+len(part):min(len(all), from+len(part)+utf8.UTFMax)] + "\n")
		fits := mayAdjoin(first, before) && mayAdjoin(last, after)
		if fits && found >= 0 || tries == maxTries {
			return 0, 0, false
		}
		if fits {
			found = from
		}
	}
	if found < 0 {
		return 0, 0, false
	}
	start = skipNonBlank(text, 0, nonBlankLength(all[:found]))
	start += len(indentOf(text[start:]))
	return start, skipNonBlank(text, start, nonBlankLength(part)), true
}

// mayAdjoin reports whether a passage that ends in edge can have outside next to it.
func mayAdjoin(edge, outside rune) bool {
	if isBlank(edge) {
		return isGap(outside)
	}
	return !isWordPart(edge) || !isWordPart(outside)
}

func nonBlankLength(squeezed string) int { return len(squeezed) - strings.Count(squeezed, " ") }

// skipNonBlank returns the offset after the next n bytes that are not blanks.
func skipNonBlank(text string, at, n int) int {
	for n > 0 {
		char, size := utf8.DecodeRuneInString(text[at:])
		at += size
		if !isBlank(char) {
			n -= size
		}
	}
	return at
}

package files

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxIndent keeps one odd line from swelling every line that is fitted to it.
const maxIndent = 256

// fit returns c.New as it would be had c.Old been found, which has as many lines.
// The lines that c keeps are those of found, and the others are indented like them.
// The lines before firstWhole begin in mid-line.
func fit(found string, c change, firstWhole int) (string, bool) {
	actual, old, lines := strings.Split(found, "\n"), strings.Split(c.Old, "\n"), strings.Split(c.New, "\n")
	indents, kept := map[string]string{}, map[string][]string{}
	for i := firstWhole; i < len(old); i++ {
		if !isOpenIndent(old, i) {
			kept[old[i]] = append(kept[old[i]], actual[i])
		}
		if from := indentOf(old[i]); from != old[i] || from != "" && isOpenIndent(old, i) {
			if to, known := indents[from]; known && to != indentOf(actual[i]) || len(indentOf(actual[i])) > maxIndent {
				return "", false
			}
			indents[from] = indentOf(actual[i])
		}
	}
	reindent, ok := reindenter(indents)
	if !ok {
		return "", false
	}
	// Repeated lines are paired from the end, as far as the ends agree, and otherwise in order.
	tail := 0
	for tail < min(len(old), len(lines))-firstWhole && old[len(old)-1-tail] == lines[len(lines)-1-tail] {
		tail++
	}
	for i, line := range lines {
		switch same, indent := kept[line], indentOf(line); {
		case i < firstWhole && line == old[i]:
			lines[i] = actual[i]
		case i < firstWhole:
		case i >= len(lines)-tail:
			lines[i] = actual[i+len(old)-len(lines)]
		case len(same) > 0 && !isOpenIndent(lines, i):
			lines[i], kept[line] = same[0], same[1:]
		case indent != line || indent != "" && isOpenIndent(lines, i):
			fitted, ok := reindent(indent)
			if !ok {
				return "", false
			}
			lines[i] = fitted + line[len(indent):]
		}
	}
	return strings.Join(lines, "\n"), true
}

// isOpenIndent reports whether a line is only the start of the one after the passage.
func isOpenIndent(lines []string, i int) bool {
	return i == len(lines)-1 && indentOf(lines[i]) == lines[i]
}

// A conversion turns the model's indentation into the file's, if it can.
type conversion func(indent string) (string, bool)

// reindenter extends known pairs of indentations to others. There is none if the
// model has seen another nesting than the file has.
func reindenter(known map[string]string) (conversion, bool) {
	levels := slices.SortedFunc(maps.Keys(known), func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	if len(levels) == 0 {
		return shift("", ""), true
	}
	deepest := levels[len(levels)-1]
	conversions := slices.DeleteFunc([]conversion{shift(levels[0], known[levels[0]]), scale(deepest, known[deepest])}, func(convert conversion) bool {
		return slices.ContainsFunc(levels, func(level string) bool {
			converted, ok := convert(level)
			return !ok || converted != known[level]
		})
	})
	for i := 1; i < len(levels) && len(conversions) == 0; i++ {
		if len(known[levels[i-1]]) >= len(known[levels[i]]) {
			return nil, false
		}
	}
	return func(indent string) (string, bool) {
		for _, convert := range conversions {
			if converted, ok := convert(indent); ok {
				return converted, true
			}
		}
		converted, ok := known[indent]
		return converted, ok
	}, true
}

// shift moves a block sideways, and never adds spaces to tabs or tabs to spaces.
func shift(from, to string) conversion {
	return func(indent string) (string, bool) {
		if from == to {
			return indent, true
		}
		if deeper, ok := strings.CutPrefix(indent, from); ok {
			return to + deeper, to == "" || deeper == "" || to[len(to)-1] == deeper[0]
		}
		shallower, ok := strings.CutPrefix(from, indent)
		converted, fits := strings.CutSuffix(to, shallower)
		return converted, ok && fits
	}
}

// scale changes the width of a level, as from four spaces to a tab.
func scale(from, to string) conversion {
	return func(indent string) (string, bool) {
		if from == "" || to == "" || strings.Trim(from+indent, from[:1]) != "" || strings.Trim(to, to[:1]) != "" {
			return "", false
		}
		const maxRatio = 8 // spaces to a tab
		width := len(indent) * len(to)
		if width%len(from) != 0 || len(to) > maxRatio*len(from) {
			return "", false
		}
		return strings.Repeat(to[:1], width/len(from)), true
	}
}

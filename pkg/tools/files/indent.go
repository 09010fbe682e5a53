package files

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxIndent keeps one odd line from swelling every line that is fitted to it.
const maxIndent = 256

// fit adapts c.New to the file's white space. found is the passage of the file that c.Old
// loosely matched, and has as many lines. Lines that c keeps are taken from found, and new
// lines are indented like them. Lines before firstWhole start in mid-line, and so have no indentation.
func fit(found string, c change, firstWhole int) (string, bool) {
	actual := strings.Split(found, "\n")
	old := strings.Split(c.Old, "\n")
	lines := strings.Split(c.New, "\n")
	indents, ok := pairIndents(old, actual, firstWhole)
	if !ok {
		return "", false
	}
	reindent, ok := reindenter(indents)
	if !ok {
		return "", false
	}
	kept := map[string][]string{} // the file's lines, by how the model wrote them
	for i := firstWhole; i < len(old); i++ {
		if !isTrailingIndent(old, i) {
			kept[old[i]] = append(kept[old[i]], actual[i])
		}
	}
	// Repeated lines are paired from the end, as far as the ends agree, and otherwise in order.
	tail := 0
	for tail < min(len(old), len(lines))-firstWhole && old[len(old)-1-tail] == lines[len(lines)-1-tail] {
		tail++
	}
	for i, line := range lines {
		switch {
		case i < firstWhole && line == old[i]:
			lines[i] = actual[i]
		case i < firstWhole:
		case i >= len(lines)-tail:
			lines[i] = actual[i+len(old)-len(lines)]
		case len(kept[line]) > 0 && !isTrailingIndent(lines, i):
			lines[i] = kept[line][0]
			kept[line] = kept[line][1:]
		case showsIndent(lines, i):
			indent := indentOf(line)
			fitted, ok := reindent(indent)
			if !ok {
				return "", false
			}
			lines[i] = fitted + line[len(indent):]
		}
	}
	return strings.Join(lines, "\n"), true
}

// pairIndents maps each indentation of the model's lines to that of the file's. It fails if
// one of them stands for two.
func pairIndents(old, actual []string, firstWhole int) (map[string]string, bool) {
	indents := map[string]string{}
	for i := firstWhole; i < len(old); i++ {
		if !showsIndent(old, i) {
			continue
		}
		from, to := indentOf(old[i]), indentOf(actual[i])
		earlier, known := indents[from]
		if known && earlier != to || len(to) > maxIndent {
			return nil, false
		}
		indents[from] = to
	}
	return indents, true
}

// showsIndent reports whether a line tells how deep it is indented. A blank line does not.
func showsIndent(lines []string, i int) bool {
	if isTrailingIndent(lines, i) {
		return lines[i] != ""
	}
	return indentOf(lines[i]) != lines[i]
}

// isTrailingIndent reports whether a line is only the start of the one after the passage.
func isTrailingIndent(lines []string, i int) bool {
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
	candidates := []conversion{shift(levels[0], known[levels[0]]), scale(deepest, known[deepest])}
	// Only a conversion that explains every known pair can be trusted with new ones.
	conversions := slices.DeleteFunc(candidates, func(convert conversion) bool {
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

// isUniform reports whether indent is one or more of the same character.
func isUniform(indent string) bool { return indent != "" && strings.Trim(indent, indent[:1]) == "" }

// scale changes the width of a level, as from four spaces to a tab.
func scale(from, to string) conversion {
	return func(indent string) (string, bool) {
		if from == "" || !isUniform(from+indent) || !isUniform(to) {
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

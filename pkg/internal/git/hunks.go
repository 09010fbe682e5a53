package git

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// manyHunks is about where git takes longer over a patch's hunks than over one that spans them.
const manyHunks = 100

var errHunkMisfit = errors.New("the patch does not apply")

// JoinHunks returns the patch of one file, with its hunks made into one if it has many. git apply
// copies the whole file for each hunk, which takes minutes for a large file that was edited all over.
func JoinHunks(patch string, content []byte) (string, error) {
	if strings.Count(patch, "\n@@ ") < manyHunks {
		return patch, nil
	}
	return joinHunks(patch, string(content))
}

// joinHunks fills the gaps between the hunks with the lines of content.
func joinHunks(patch, content string) (string, error) {
	header, hunks, err := parseHunks(patch)
	if err != nil || len(hunks) == 0 {
		return patch, err
	}
	lines := slices.Collect(strings.Lines(content))
	if err := placeHunks(hunks, lines); err != nil {
		return "", err
	}
	var body strings.Builder
	start := hunks[0].start
	end := start
	growth := 0
	for _, h := range hunks {
		if h.start < end {
			return "", errHunkMisfit
		}
		for _, line := range lines[end:h.start] {
			body.WriteByte(' ')
			body.WriteString(line)
		}
		body.WriteString(h.body)
		end = h.start + len(h.old)
		growth += h.newLength - len(h.old)
	}
	span := fmt.Sprintf("@@ -%d,%d +%d,%d @@\n", start+1, end-start, start+1, end-start+growth)
	return header + span + body.String(), nil
}

// A hunk is one stretch of a patch.
type hunk struct {
	body      string   // the text below its @@ line
	start     int      // the index of its first line in the file
	old       []string // the lines that it expects there
	newLength int      // how many lines it leaves in their place
	endsFile  bool     // no context follows its last edit
}

// parseHunks divides the patch of one file, as git writes it.
func parseHunks(patch string) (header string, hunks []hunk, err error) {
	parts := strings.Split(strings.TrimSuffix(patch, "\n"), "\n@@ ")
	for _, part := range parts[1:] {
		h, err := parseHunk(part + "\n")
		if err != nil {
			return "", nil, err
		}
		hunks = append(hunks, h)
	}
	return parts[0] + "\n", hunks, nil
}

// parseHunk reads what follows an "@@ ".
func parseHunk(text string) (h hunk, err error) {
	span, body, _ := strings.Cut(text, "\n")
	var firstLine int32
	if _, err := fmt.Sscanf(span, "-%d", &firstLine); err != nil {
		return h, fmt.Errorf("a hunk has no line number: %w", err)
	}
	h.start = max(int(firstLine)-1, 0)
	h.body = body
	lastWasOld := false
	for line := range strings.Lines(body) {
		switch line[0] {
		case ' ':
			h.old = append(h.old, line[1:])
			h.newLength++
		case '-':
			h.old = append(h.old, line[1:])
		case '+':
			h.newLength++
		case '\\': // "No newline at end of file"
			if lastWasOld {
				last := len(h.old) - 1
				h.old[last] = strings.TrimSuffix(h.old[last], "\n")
			}
		default:
			return h, errors.New("a hunk has a line without a sign")
		}
		lastWasOld = line[0] == ' ' || line[0] == '-'
		h.endsFile = line[0] != ' '
	}
	if len(h.old) == 0 { // git writes that only for an empty file, which has one hunk
		return h, errors.New("a hunk has no lines to be placed by")
	}
	return h, nil
}

// placeHunks moves each hunk to where its lines are now, and sorts them by that. It looks first
// where the hunk before suggests, so that a line added at the top costs one search and not one each.
func placeHunks(hunks []hunk, lines []string) error {
	shift := 0
	for i, h := range hunks {
		start, found := h.nearest(h.start+shift, lines)
		if !found {
			return fmt.Errorf("%w at line %d", errHunkMisfit, h.start+1)
		}
		shift = start - h.start
		hunks[i].start = start
	}
	slices.SortStableFunc(hunks, func(a, b hunk) int { return cmp.Compare(a.start, b.start) })
	return nil
}

// nearest returns the index at which h fits, and that is closest to guess.
func (h hunk) nearest(guess int, lines []string) (start int, found bool) {
	guess = min(max(guess, 0), len(lines))
	for distance := range len(lines) + 1 {
		if h.fitsAt(guess+distance, lines) {
			return guess + distance, true
		}
		if h.fitsAt(guess-distance, lines) {
			return guess - distance, true
		}
	}
	return 0, false
}

// fitsAt reports whether the lines that h expects begin at start. As in git, a hunk that was made
// at either end of the file must stay there.
func (h hunk) fitsAt(start int, lines []string) bool {
	end := start + len(h.old)
	switch {
	case start < 0, end > len(lines):
		return false
	case h.start == 0 && start > 0, h.endsFile && end < len(lines):
		return false
	}
	return slices.Equal(lines[start:end], h.old)
}

// IsAmbiguous reports whether a hunk of one file's patch fits content in more than one place. git
// apply then takes the nearest, which is right only if the file has not changed.
func IsAmbiguous(patch string, content []byte) bool {
	_, hunks, err := parseHunks(patch)
	if err != nil || len(hunks) == 0 { // it is not placed by its lines, or git refuses it
		return false
	}
	lines := slices.Collect(strings.Lines(string(content)))
	places := make(map[string][]int, len(hunks))
	for _, h := range hunks {
		for _, line := range h.old {
			places[line] = nil
		}
	}
	for i, line := range lines {
		if earlier, isWanted := places[line]; isWanted {
			places[line] = append(earlier, i)
		}
	}
	return slices.ContainsFunc(hunks, func(h hunk) bool { return h.fitsTwice(lines, places) })
}

// fitsTwice reports whether h fits in more than one place. It tries only where its rarest line is,
// which places has the indexes of.
func (h hunk) fitsTwice(lines []string, places map[string][]int) bool {
	rarest := slices.MinFunc(h.old, func(a, b string) int { return cmp.Compare(len(places[a]), len(places[b])) })
	offset := slices.Index(h.old, rarest)
	count := 0
	for _, at := range places[rarest] {
		if h.fitsAt(at-offset, lines) {
			count++
		}
		if count == 2 {
			return true
		}
	}
	return false
}

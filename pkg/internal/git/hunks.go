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
func JoinHunks(patch string, readFile func() ([]byte, error)) (string, error) {
	if strings.Count(patch, "\n@@ ") < manyHunks {
		return patch, nil
	}
	content, err := readFile()
	if err != nil {
		return "", err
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

// nearest returns the index at which h fits, and that is closest to guess. As in git, a hunk that
// was made at either end of the file must stay there.
func (h hunk) nearest(guess int, lines []string) (start int, found bool) {
	first, last := 0, len(lines)-len(h.old)
	if h.endsFile {
		first = max(last, 0)
	}
	if h.start == 0 {
		last = min(last, 0)
	}
	fits := func(at int) bool {
		return first <= at && at <= last && slices.Equal(lines[at:at+len(h.old)], h.old)
	}
	guess = min(max(guess, first), last)
	for distance := range last - first + 1 {
		if fits(guess + distance) {
			return guess + distance, true
		}
		if fits(guess - distance) {
			return guess - distance, true
		}
	}
	return 0, false
}

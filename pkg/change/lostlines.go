package change

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/internal/git"
)

// versions holds contents by the path that had or has them.
type versions map[string][]git.Version

func versionsByPath(all []git.Version) versions {
	byPath := versions{}
	for _, version := range all {
		if version.Path != "" && !version.Deleted {
			byPath[version.Path] = append(byPath[version.Path], version)
		}
	}
	return byPath
}

// lostPaths returns the paths where a replaced version has lost most of what it added to the
// committed one. A line is lost if it is nowhere in what is left, and was not rewritten.
func lostPaths(committed, replaced, left versions) (paths []string) {
	type draft struct {
		path        string
		added, gone []string
	}
	var drafts []draft
	isLost := map[string]bool{}
	for name, all := range replaced {
		isCommitted := map[string]bool{}
		for _, version := range committed[name] {
			isCommitted = setOf(marksOf(version))
		}
		for _, version := range all {
			hadConflicts := cutConflicts(&version)
			added := uncommittedLines(version, isCommitted)
			if len(added) == 0 && !hadConflicts && isTakenBack(version, committed[name], left[name]) {
				paths = append(paths, name)
			}
			gone := slices.Clone(added)
			for _, now := range left[name] {
				isEdited := editedLines(linesOf(version), linesOf(now), isCommitted)
				gone = slices.DeleteFunc(gone, func(line string) bool { return isEdited[line] })
			}
			for _, line := range gone {
				isLost[line] = true
			}
			drafts = append(drafts, draft{name, added, gone})
		}
	}
	if len(isLost) == 0 {
		return paths
	}
	for _, all := range left { // the lines may have moved to another path
		for _, version := range all {
			for _, mark := range marksOf(version) {
				delete(isLost, mark)
			}
		}
	}
	for _, d := range drafts {
		lost := slices.DeleteFunc(d.gone, func(line string) bool { return !isLost[line] })
		if 2*totalLength(lost) > totalLength(d.added) {
			paths = append(paths, d.path)
		}
	}
	return paths
}

var conflictBlock = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?ms)^<<<<<<< .*?^>>>>>>> [^\n]*`) })

// cutConflicts removes what git has written between its markers, which is nobody's uncommitted work.
func cutConflicts(version *git.Version) (found bool) {
	if !bytes.Contains(version.Content, []byte("\n>>>>>>> ")) {
		return false
	}
	version.Content = append([]byte{}, conflictBlock().ReplaceAll(version.Content, nil)...) // nil would mean unread
	return true
}

// isTakenBack reports whether only the committed version is left in place of another. That is all
// there is to see of an edit that only removed or moved lines.
func isTakenBack(version git.Version, committed, left []git.Version) bool {
	if len(committed) == 0 || len(left) == 0 {
		return false
	}
	differs := func(v git.Version) bool { return !bytes.Equal(v.Content, committed[0].Content) }
	return differs(version) && !slices.ContainsFunc(left, differs)
}

// linesOf returns the lines that have more than layout, without that. A version that was not read
// has one line, which stands for its size.
func linesOf(version git.Version) (lines []string) {
	if version.Content == nil && version.Size > 0 {
		return []string{sizeMark(version)}
	}
	for line := range bytes.Lines(version.Content) {
		if line = slices.DeleteFunc(bytes.Clone(line), isLayout); len(line) > 0 {
			lines = append(lines, string(line))
		}
	}
	return lines
}

// isLayout reports a character that a formatter adds, drops or swaps.
func isLayout(char byte) bool { return strings.IndexByte(" \t\r\n\"',;", char) >= 0 }

func sizeMark(version git.Version) string { return fmt.Sprintf("\n%d bytes", version.Size) }

// marksOf returns all that linesOf could give for a version, read or not.
func marksOf(version git.Version) []string { return append(linesOf(version), sizeMark(version)) }

func uncommittedLines(version git.Version, isCommitted map[string]bool) []string {
	return slices.DeleteFunc(linesOf(version), func(line string) bool { return isCommitted[line] })
}

// editedLines returns the lines of before that after still has, or has new lines in the place of.
// As in a patience diff, a place begins at a line that each side has exactly once.
func editedLines(before, after []string, isCommitted map[string]bool) map[string]bool {
	inBefore, inAfter := tally(before), tally(after)
	isAnchor := func(line string) bool { return inBefore[line] == 1 && inAfter[line] == 1 }
	isRewritten := map[string]bool{}
	place := ""
	for _, line := range after {
		if isAnchor(line) {
			place = line
		} else if inBefore[line] == 0 && !isCommitted[line] {
			isRewritten[place] = true
		}
	}
	isEdited := map[string]bool{}
	place = ""
	for _, line := range before {
		if isAnchor(line) {
			place = line
		}
		if inAfter[line] > 0 || isRewritten[place] {
			isEdited[line] = true
		}
	}
	return isEdited
}

func tally(lines []string) map[string]int {
	counts := map[string]int{}
	for _, line := range lines {
		counts[line]++
	}
	return counts
}

func totalLength(lines []string) int { return len(strings.Join(lines, "")) }

package change

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/tree"
)

// A Trace is small whatever the size of its change.
const (
	maxTraceFiles    = 8
	maxTraceLines    = 3 // of one file
	maxTraceFileSize = 16 << 20
)

// A Trace is a sample of a change, by which any checkout can be seen to have it.
// It needs no state folder, and outlasts later edits to other lines of the same files.
type Trace []Mark

// A Mark is one difference that a change made to a file.
type Mark struct {
	Path string   `json:"path"` // from the workspace
	Kind MarkKind `json:"kind"`
	// Sum is the checksum of the line or of the file's content.
	Sum uint32 `json:"sum,omitempty"`
	// Before is how often the file had the line before the change.
	Before int `json:"before,omitempty"`
}

// A MarkKind says what a Mark looks for. Its value is stored.
type MarkKind string

const (
	markFileAdded   MarkKind = "+file"
	markFileRemoved MarkKind = "-file"
	markLineAdded   MarkKind = "+line"
	markLineRemoved MarkKind = "-line"
	markContent     MarkKind = "content"
)

// Trace returns that of the files which the last Scan found. It is empty if nothing
// tells the change from its absence, as with a change of modes or of commits alone.
func (c *Change) Trace() (trace Trace) {
	files := 0
	for _, change := range c.contents().Files {
		if change.Class() == tree.Bulk || change.InGit() || !isOfFile(change) {
			continue
		}
		marks := c.marksOf(change)
		if len(marks) == 0 {
			continue
		}
		trace = append(trace, marks...)
		files++
		if files == maxTraceFiles {
			break
		}
	}
	return trace
}

func (c *Change) marksOf(change tree.Change) []Mark {
	path := c.inWorkspace(change.Path)
	if !change.New.IsFile() {
		return []Mark{{Path: path, Kind: markFileRemoved}}
	}
	before, hasBefore := c.traceable(change.Old)
	after, hasAfter := c.traceable(change.New)
	if hasBefore && hasAfter && !bytes.Equal(before, after) {
		return contentMarks(path, before, after)
	}
	if !change.Old.IsFile() {
		return []Mark{{Path: path, Kind: markFileAdded}}
	}
	return nil
}

// traceable returns the content of an entry, if a Trace may sample it. An ignored
// file may hold a password, which could be guessed from its checksum.
func (c *Change) traceable(entry tree.Entry) (content []byte, ok bool) {
	if !entry.IsFile() {
		return nil, true
	}
	if entry.Class != tree.Plain || entry.IsLink() || !entry.Whole() || entry.Size > maxTraceFileSize {
		return nil, false
	}
	content, err := c.store.Read(entry)
	return content, err == nil
}

// contentMarks samples the lines that were added, or else those that were removed.
func contentMarks(path string, before, after []byte) (marks []Mark) {
	oldLines, newLines := countLines(before), countLines(after)
	kind, lines := markLineAdded, gainedLines(oldLines, newLines)
	if len(lines) == 0 {
		kind, lines = markLineRemoved, gainedLines(newLines, oldLines)
	}
	if len(lines) == 0 { // they were only moved or indented
		return []Mark{{Path: path, Kind: markContent, Sum: crc32.ChecksumIEEE(after)}}
	}
	for _, line := range lines {
		marks = append(marks, Mark{Path: path, Kind: kind, Sum: crc32.ChecksumIEEE([]byte(line)), Before: oldLines[line]})
	}
	return marks
}

func countLines(content []byte) map[string]int {
	counts := map[string]int{}
	for line := range bytes.Lines(content) {
		counts[string(bytes.TrimSpace(line))]++
	}
	return counts
}

// gainedLines returns the longest lines that to has more often than from. Long ones
// are the least likely to be written by anybody else.
func gainedLines(from, to map[string]int) []string {
	lines := slices.DeleteFunc(slices.Collect(maps.Keys(to)), func(line string) bool {
		return line == "" || to[line] <= from[line]
	})
	slices.SortFunc(lines, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return lines[:min(len(lines), maxTraceLines)]
}

// ShowsIn reports whether the workspace at dir has any of the change.
func (t Trace) ShowsIn(dir string) bool {
	return slices.ContainsFunc(t, func(mark Mark) bool { return mark.showsIn(dir) })
}

func (m Mark) showsIn(dir string) bool {
	path := filepath.Join(dir, filepath.FromSlash(m.Path))
	info, err := os.Lstat(path)
	isFile := err == nil && !info.IsDir()
	switch m.Kind {
	case markFileAdded:
		return isFile
	case markFileRemoved:
		return !isFile
	}
	if !isFile || !info.Mode().IsRegular() {
		return false
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return false
	}
	switch m.Kind {
	case markLineAdded:
		return m.countIn(content) > m.Before
	case markLineRemoved:
		return m.countIn(content) < m.Before
	}
	return crc32.ChecksumIEEE(content) == m.Sum
}

func (m Mark) countIn(content []byte) (count int) {
	for line := range bytes.Lines(content) {
		if crc32.ChecksumIEEE(bytes.TrimSpace(line)) == m.Sum {
			count++
		}
	}
	return count
}

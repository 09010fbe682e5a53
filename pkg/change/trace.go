package change

import (
	"bytes"
	"cmp"
	"context"
	"hash/crc32"
	"io/fs"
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

// A Mark is one difference that a change made to a file or a repository.
type Mark struct {
	Path string   `json:"path"` // from the workspace
	Kind MarkKind `json:"kind"`
	// Sum is the checksum of the line or of the file's content.
	Sum uint32 `json:"sum,omitempty"`
	// Short says that Sum has only eight bits. An ignored file may hold a password,
	// which could be guessed from a whole checksum.
	Short bool `json:"short,omitempty"`
	// Before is how often the file had the line before the change.
	Before int `json:"before,omitempty"`

	// A path that does not exist has the mode 0.
	OldMode fs.FileMode `json:"oldMode,omitempty"`
	NewMode fs.FileMode `json:"newMode,omitempty"`

	// Name is a ref or a path of the index, which went from Old to New.
	Name string `json:"name,omitempty"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
}

// A MarkKind says what a Mark looks for. Its value is stored.
type MarkKind string

const (
	markFileAdded   MarkKind = "+file"
	markFileRemoved MarkKind = "-file"
	markLineAdded   MarkKind = "+line"
	markLineRemoved MarkKind = "-line"
	markContent     MarkKind = "content"
	markMode        MarkKind = "mode"
	markRef         MarkKind = "ref"
	markIndex       MarkKind = "index"
)

// Trace returns the Trace of a change that is delivered or live. It samples only the first of these
// kinds that the change has, since another checkout may lack the later ones: files that git sees,
// refs, the index, ignored files, and modes and folders.
func (c *Change) Trace() Trace {
	var plain, ignored []tree.Change
	for _, change := range c.contents().Files {
		if change.Class() == tree.Plain {
			plain = append(plain, change)
		} else if !change.InGit() {
			ignored = append(ignored, change)
		}
	}
	samplers := []func() Trace{
		func() Trace { return sample(plain, c.contentMarks) },
		c.refMarks,
		c.indexMarks,
		func() Trace { return sample(ignored, c.contentMarks) },
		func() Trace { return sample(slices.Concat(plain, ignored), c.modeMarks) },
	}
	for _, sampler := range samplers {
		if trace := sampler(); len(trace) > 0 {
			return trace
		}
	}
	return nil
}

// sample returns the marks of the first few changes that add something, or else of the first few that remove.
func sample(changes []tree.Change, marksOf func(tree.Change) []Mark) Trace {
	var adding, removing []Trace
	for _, change := range changes {
		marks := Trace(marksOf(change))
		if marks.OnlyRemoves() {
			removing = append(removing, marks)
		} else if len(marks) > 0 {
			adding = append(adding, marks)
		}
		if len(adding) == maxTraceFiles {
			break
		}
	}
	if len(adding) > 0 {
		return slices.Concat(adding...)
	}
	return slices.Concat(removing[:min(len(removing), maxTraceFiles)]...)
}

func (c *Change) modeMarks(change tree.Change) []Mark {
	if change.Old.Mode == change.New.Mode {
		return nil
	}
	return []Mark{{Path: c.inWorkspace(change.Path), Kind: markMode, OldMode: change.Old.Mode, NewMode: change.New.Mode}}
}

func (c *Change) contentMarks(change tree.Change) []Mark {
	if !touchesFile(change) {
		return nil
	}
	path := c.inWorkspace(change.Path)
	if !change.New.IsFile() {
		return []Mark{{Path: path, Kind: markFileRemoved}}
	}
	added := []Mark{{Path: path, Kind: markFileAdded}}
	isIgnored := change.Class() != tree.Plain
	if isIgnored && !change.Old.IsFile() {
		return added
	}
	before, hasBefore := c.traceable(change.Old)
	after, hasAfter := c.traceable(change.New)
	if hasBefore && hasAfter && !bytes.Equal(before, after) {
		return editMarks(Mark{Path: path, Short: isIgnored}, before, after)
	}
	if !change.Old.IsFile() {
		return added
	}
	return nil
}

// traceable returns the content of a file or the target of a link, if a Trace may sample it.
func (c *Change) traceable(entry tree.Entry) (content []byte, ok bool) {
	if !entry.IsFile() {
		return nil, true
	}
	if !entry.IsRestorable() || entry.Size > maxTraceFileSize {
		return nil, false
	}
	content, err := c.store.Read(entry)
	return content, err == nil
}

// editMarks samples the lines that were added, or else those that were removed, or else
// the whole. Each mark is a copy of mark, filled in.
func editMarks(mark Mark, before, after []byte) []Mark {
	oldLines, newLines := countLines(before), countLines(after)
	mark.Kind = markLineAdded
	if marks := lineMarks(mark, gainedLines(oldLines, newLines), before, after); marks != nil {
		return marks
	}
	mark.Kind = markLineRemoved
	if marks := lineMarks(mark, gainedLines(newLines, oldLines), before, after); marks != nil {
		return marks
	}
	mark.Kind = markContent
	mark.Sum = mark.sumOf(after)
	if mark.holdsFor(before) {
		return nil
	}
	return []Mark{mark}
}

// lineMarks leaves out a line whose checksum does not tell after from before.
func lineMarks(mark Mark, lines []string, before, after []byte) (marks []Mark) {
	for _, line := range lines {
		mark.Sum = mark.sumOf([]byte(line))
		mark.Before = mark.countIn(before)
		if mark.holdsFor(after) {
			marks = append(marks, mark)
		}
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

// IsPortable reports whether t tells its change from that of any other folder. If not,
// [Trace.ShowsIn] is to be trusted only where the change was delivered.
func (t Trace) IsPortable() bool {
	return len(t) > 0 && !t.OnlyRemoves() && !slices.ContainsFunc(t, func(mark Mark) bool { return mark.Short })
}

// OnlyRemoves reports whether t only looks for things to be absent. It then also
// shows in a workspace that never had them.
func (t Trace) OnlyRemoves() bool {
	return len(t) > 0 && !slices.ContainsFunc(t, func(mark Mark) bool { return !mark.isRemoval() })
}

// ShowsIn reports whether the workspace at dir has any of the change. What is absent
// counts only if the change added nothing.
func (t Trace) ShowsIn(ctx context.Context, dir string) bool {
	if !t.OnlyRemoves() {
		t = slices.DeleteFunc(slices.Clone(t), Mark.isRemoval)
	}
	return slices.ContainsFunc(t, func(mark Mark) bool { return mark.showsIn(ctx, dir) })
}

func (m Mark) isRemoval() bool {
	switch m.Kind {
	case markMode:
		return m.NewMode == 0
	case markRef, markIndex:
		return m.New == ""
	}
	return m.Kind == markFileRemoved || m.Kind == markLineRemoved
}

func (m Mark) showsIn(ctx context.Context, dir string) bool {
	path := filepath.Join(dir, filepath.FromSlash(m.Path))
	var mode fs.FileMode
	info, err := os.Lstat(path)
	if err == nil {
		mode = info.Mode()
	}
	isFile := err == nil && !info.IsDir()
	switch m.Kind {
	case markRef, markIndex:
		return m.showsInRepository(ctx, dir)
	case markFileAdded:
		return isFile
	case markFileRemoved:
		return !isFile
	case markMode:
		return m.holdsForMode(mode)
	}
	if mode&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		return err == nil && m.holdsFor([]byte(target))
	}
	if !isFile || !mode.IsRegular() {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && m.holdsFor(content)
}

// holdsForMode asks for only one of the changed bits, since another checkout may have another umask.
func (m Mark) holdsForMode(mode fs.FileMode) bool {
	if m.NewMode == 0 || mode == 0 {
		return mode == m.NewMode
	}
	changed := m.OldMode ^ m.NewMode
	return (mode^m.OldMode)&changed != 0
}

func (m Mark) holdsFor(content []byte) bool {
	switch m.Kind {
	case markLineAdded:
		return m.countIn(content) > m.Before
	case markLineRemoved:
		return m.countIn(content) < m.Before
	}
	return m.sumOf(content) == m.Sum
}

func (m Mark) countIn(content []byte) (count int) {
	for line := range bytes.Lines(content) {
		if m.sumOf(bytes.TrimSpace(line)) == m.Sum {
			count++
		}
	}
	return count
}

func (m Mark) sumOf(text []byte) uint32 {
	sum := crc32.ChecksumIEEE(text)
	if m.Short {
		return sum & 0xff
	}
	return sum
}

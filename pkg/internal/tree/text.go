package tree

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The stored form has one fact a line. Paths and texts are quoted as in Go, since
// they need not be UTF-8:
//
//	CLASS MODE SIZE MODIFIED CHANGED INODE SUM PACK OFFSET "PATH"
//	- "PATH"                   a path that does not exist
//	prefix "PATH"              and so for skipped, entered and closed
//	ignores "PATH" "TEXT"      and so for excludes
//	deep ""
//
// A change is two lines: the old state, then the new.

// AppendSnapshot appends the stored form of s.
func AppendSnapshot(dst []byte, s Snapshot) []byte {
	dst = fmt.Appendf(slices.Grow(dst, 160*len(s.Entries)), "prefix %q\n", s.Rules.Prefix)
	if s.Deep {
		dst = append(dst, "deep \"\"\n"...)
	}
	for _, dir := range slices.Sorted(maps.Keys(s.Rules.Excludes)) {
		dst = fmt.Appendf(dst, "excludes %q %q\n", dir, s.Rules.Excludes[dir])
	}
	for _, dir := range slices.Sorted(maps.Keys(s.Rules.Ignores)) {
		dst = fmt.Appendf(dst, "ignores %q %q\n", dir, s.Rules.Ignores[dir])
	}
	for name := range s.Skipped {
		dst = fmt.Appendf(dst, "skipped %q\n", name)
	}
	for name := range s.Entered {
		dst = fmt.Appendf(dst, "entered %q\n", name)
	}
	for name := range s.Closed {
		dst = fmt.Appendf(dst, "closed %q\n", name)
	}
	for name, entry := range s.Entries {
		dst = appendEntry(dst, name, entry)
	}
	return dst
}

// AppendChanges appends the stored form of changes.
func AppendChanges(dst []byte, changes []Change) []byte {
	for _, change := range changes {
		dst = appendEntry(appendEntry(dst, change.Path, change.Old), change.Path, change.New)
	}
	return dst
}

func appendEntry(dst []byte, name string, e Entry) []byte {
	if !e.Exists() {
		return fmt.Appendf(dst, "- %q\n", name)
	}
	dst = strconv.AppendUint(append(dst, byte(e.Class), ' '), uint64(e.Mode), 8)
	for _, number := range [...]int64{e.Size, e.Modified, e.Changed, int64(e.Inode)} {
		dst = strconv.AppendInt(append(dst, ' '), number, 10)
	}
	dst = hex.AppendEncode(append(dst, ' '), e.Sum[:])
	dst = append(append(dst, ' '), e.Pack...)
	dst = strconv.AppendInt(append(dst, ' '), e.Offset, 10)
	dst = strconv.AppendQuote(append(dst, ' '), name)
	return append(dst, '\n')
}

// MarshalText gives the stored form of e, without a path.
func (e Entry) MarshalText() ([]byte, error) {
	return bytes.TrimSuffix(appendEntry(nil, ".", e), []byte(" \".\"\n")), nil
}

// UnmarshalText reverses MarshalText.
func (e *Entry) UnmarshalText(text []byte) error {
	f := fields{rest: string(text)}
	*e = f.entry(f.word())
	if f.malformed {
		return malformed(string(text))
	}
	return nil
}

// ParseSnapshot reverses AppendSnapshot.
func ParseSnapshot(text string) (Snapshot, error) {
	s := newSnapshot(strings.Count(text, "\n"))
	for line := range strings.Lines(text) {
		f := fields{rest: line}
		switch kind := f.word(); kind {
		case "prefix":
			s.Rules.Prefix = f.path()
		case "deep":
			s.Deep = true
		case "skipped":
			s.Skipped[f.path()] = true
		case "entered":
			s.Entered[f.path()] = true
		case "closed":
			s.Closed[f.path()] = true
		case "excludes":
			dir := f.path()
			s.Rules.Excludes[dir] = f.quoted()
		case "ignores":
			dir := f.path()
			s.Rules.Ignores[dir] = f.quoted()
		default:
			entry := f.entry(kind)
			s.Entries[f.path()] = entry
		}
		if f.malformed {
			return Snapshot{}, malformed(line)
		}
	}
	return s, nil
}

// ParseChanges reverses AppendChanges.
func ParseChanges(text string) (changes []Change, err error) {
	wantsNew := false // the last line was the old state of a change
	for line := range strings.Lines(text) {
		f := fields{rest: line}
		entry := f.entry(f.word())
		name := f.path()
		switch {
		case f.malformed:
			return nil, malformed(line)
		case !wantsNew:
			changes = append(changes, Change{Path: name, Old: entry})
		case changes[len(changes)-1].Path != name:
			return nil, malformed(line)
		default:
			changes[len(changes)-1].New = entry
		}
		wantsNew = !wantsNew
	}
	if wantsNew {
		return nil, malformed("")
	}
	return changes, nil
}

func malformed(line string) error { return fmt.Errorf("it is damaged at %.60q", line) }

// fields reads a line from left to right.
type fields struct {
	rest      string
	malformed bool
}

func (f *fields) check(err error) { f.malformed = f.malformed || err != nil }

func (f *fields) word() (word string) {
	word, f.rest, _ = strings.Cut(f.rest, " ")
	return word
}

func (f *fields) number(base int) int64 {
	number, err := strconv.ParseInt(f.word(), base, 64)
	f.check(err)
	return number
}

func (f *fields) quoted() string {
	quoted, err := strconv.QuotedPrefix(f.rest)
	f.check(err)
	f.rest = strings.TrimPrefix(f.rest[len(quoted):], " ")
	text, _ := strconv.Unquote(quoted)
	return text
}

func (f *fields) path() string {
	name := f.quoted()
	leadsUp := strings.Contains(name, "..") && slices.Contains(strings.Split(name, "/"), "..")
	if name == "" || leadsUp {
		f.malformed = true
	}
	return name
}

func (f *fields) entry(class string) (e Entry) {
	if class == "-" {
		return e
	}
	if len(class) != 1 || !slices.Contains([]Class{Plain, Ignored, Bulk, Git, Object}, Class(class[0])) {
		f.malformed = true
		return e
	}
	e.Class = Class(class[0])
	e.Mode = fs.FileMode(f.number(8))
	e.Stamp = Stamp{Size: f.number(10), Modified: f.number(10), Changed: f.number(10), Inode: uint64(f.number(10))}
	sum, err := hex.AppendDecode(e.Sum[:0], []byte(f.word()))
	if err != nil || len(sum) != len(e.Sum) {
		f.malformed = true
	}
	e.Pack = f.word()
	e.Offset = f.number(10)
	return e
}

package mirror

import (
	"bytes"
	"encoding/gob"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"agentctl/pkg/internal/tree"
)

// A Mark is the little that is noted of the overlaid paths as work begins. Others can go on writing
// to them, and to list them whole would take too long.
type Mark struct {
	time int64
	// inodes has that of each overlaid path.
	inodes map[string]uint64
	// names has what some folders held, sorted.
	names map[string][]string
}

// Mark notes the present time, and the names in each overlaid folder. It goes on into the
// subfolders that enters picks.
func (c *Copy) Mark(enters func(name string) bool) Mark {
	mark := Mark{time: time.Now().UnixNano(), inodes: map[string]uint64{}, names: map[string][]string{}}
	original, err := os.OpenRoot(c.Top)
	if err != nil {
		return mark // the less it holds, the more counts as a conflict
	}
	defer original.Close()
	for _, name := range c.overlaid {
		mark.inodes[name] = tree.StampAt(original, name).Inode
		mark.noteNames(original, name, enters)
	}
	return mark
}

func (m Mark) noteNames(original *os.Root, folder string, enters func(name string) bool) {
	const most = 5000
	if info, err := original.Lstat(folder); err != nil || !info.IsDir() {
		return
	}
	dir, err := original.Open(folder)
	if err != nil {
		return
	}
	defer dir.Close()
	names, err := dir.Readdirnames(most)
	if err != nil || len(names) == most {
		return
	}
	slices.Sort(names)
	m.names[folder] = names
	for _, name := range names {
		if inner := path.Join(folder, name); enters(inner) {
			m.noteNames(original, inner, enters)
		}
	}
}

// A storedMark is a Mark without its names, which matter only to installed packages.
type storedMark struct {
	Time   int64
	Inodes map[string]uint64
}

// Encode returns what [Copy.Resume] needs of m, or nil if nothing is overlaid.
func (m Mark) Encode() []byte {
	if len(m.inodes) == 0 {
		return nil
	}
	var encoded bytes.Buffer
	_ = gob.NewEncoder(&encoded).Encode(storedMark{m.time, m.inodes}) // these types always encode
	return encoded.Bytes()
}

// Resume returns the encoded Mark of a copy that a killed process has left, and tells the copy what
// was overlaid in it.
func (c *Copy) Resume(encoded []byte) Mark {
	var stored storedMark
	_ = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&stored) // it is empty if nothing was overlaid
	c.overlaid = slices.Sorted(maps.Keys(stored.Inodes))
	return Mark{time: stored.Time, inodes: stored.Inodes}
}

// Paths yields the paths that were noted.
func (m Mark) Paths(yield func(string) bool) {
	for folder, names := range m.names {
		for _, name := range names {
			if !yield(path.Join(folder, name)) {
				return
			}
		}
	}
}

// had reports whether a path existed, if that is known.
func (m Mark) had(name string) (existed, isKnown bool) {
	names, isKnown := m.names[folderOf(name)]
	_, existed = slices.BinarySearch(names, path.Base(name))
	return existed, isKnown
}

// isBefore reports whether the mark was made before a time in a stamp.
func (m Mark) isBefore(stamped int64) bool { return m.time < stamped }

// isReplaced reports whether a folder with that stamp may have been moved to its place since. What
// it holds would then keep its old stamps.
func (m Mark) isReplaced(folder string, stamp tree.Stamp) bool {
	if inode, isTop := m.inodes[folder]; isTop {
		return stamp.Inode != inode
	}
	return m.isBefore(stamp.Changed) && stamp.Changed != stamp.Modified // a new name in it moves both
}

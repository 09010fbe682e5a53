package history

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tree"
)

// MaxAge is how long anything is kept between runs.
const MaxAge = 14 * 24 * time.Hour

// Limits say what is kept.
type Limits struct {
	Age  time.Duration
	Size int64 // of the records of all workspaces together, and again of their copies
}

// Expire removes what is past the limits from all histories in the folder state that are not
// in use. The oldest goes first, and the newest run of all never goes for its size. Expire
// does nothing if it has run within the last hour.
func Expire(state string, limits Limits) {
	dir := filepath.Join(state, "workspaces")
	if !startsExpiry(filepath.Join(dir, "expired")) {
		return
	}
	var idle []*History
	folders, _ := os.ReadDir(dir)
	for _, folder := range folders {
		h := &History{dir: filepath.Join(dir, folder.Name())}
		h.use = flock.New(h.path("use"))
		if taken, _ := h.use.TryLock(); taken {
			defer h.use.Close()
			h.removeSpareCopies()
			idle = append(idle, h)
		}
	}
	expireCopies(idle, limits)
	expireRecords(idle, limits)
}

// startsExpiry reports whether the marker file is an hour old or missing, and if so dates it now.
func startsExpiry(marker string) bool {
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()) < time.Hour {
		return false
	}
	return os.WriteFile(marker, nil, 0o600) == nil
}

// expireRecords removes the runs that are too old, and then the oldest quarter until the rest fits.
func expireRecords(histories []*History, limits Limits) {
	var starts []time.Time
	for _, h := range histories {
		starts = append(starts, h.runStarts()...)
	}
	slices.SortFunc(starts, time.Time.Compare)
	cutoff := time.Now().Add(-limits.Age)
	for {
		size := int64(0)
		for _, h := range histories {
			size += h.expire(cutoff)
		}
		starts = slices.DeleteFunc(starts, func(start time.Time) bool { return !start.After(cutoff) })
		if size <= limits.Size || len(starts) == 0 {
			return
		}
		cutoff = starts[len(starts)/4]
	}
}

// runStarts returns when each run or batch began.
func (h *History) runStarts() (starts []time.Time) {
	records, _ := h.Records()
	seen := map[string]bool{}
	for _, record := range records {
		if !seen[record.Key()] {
			seen[record.Key()] = true
			starts = append(starts, record.Time())
		}
	}
	return starts
}

// expire removes what ended before cutoff, and returns the size of the rest.
func (h *History) expire(cutoff time.Time) (size int64) {
	records, _ := h.Records()
	var kept []*Record
	recent := map[string]bool{}
	for _, record := range slices.Backward(records) {
		if !record.Time().Before(cutoff) {
			recent[record.Key()] = true // its earlier records stay too
		}
		if recent[record.Key()] {
			kept = append(kept, record)
		} else {
			_ = os.Remove(h.path("records", record.name))
		}
	}
	if len(kept) < len(records) || len(records) == 0 {
		h.removeUnneeded(kept)
	}
	patches, _ := os.ReadDir(h.path("patches"))
	for _, patch := range patches {
		if id, _, _ := strings.Cut(patch.Name(), "."); !recent[id] {
			if info, err := patch.Info(); err == nil && info.ModTime().Before(cutoff) {
				_ = fsutil.RemoveAll(h.path("patches", patch.Name()))
			}
		}
	}
	return sizeOf(h.path("content")) + sizeOf(h.path("records")) + sizeOf(h.path("patches"))
}

// sizeOf returns the room that the files in dir take.
func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, file fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if info, err := file.Info(); err == nil && !isShared(file, info) {
			size += info.Size()
		}
		return nil
	})
	return size
}

// isShared reports whether a file is a hard link to one of git's objects, which takes no room while
// the repository has it too.
func isShared(file fs.DirEntry, info fs.FileInfo) bool {
	return strings.HasPrefix(file.Name(), tree.ObjectPrefix) && tree.HasOtherNames(info)
}

// removeUnneeded removes the content that none of records names.
func (h *History) removeUnneeded(records []*Record) {
	needed := map[string]bool{}
	for _, name := range h.copyNames() {
		maps.Copy(needed, mirror.Packs(h.path("copies", name)))
	}
	for _, record := range records {
		if err := h.Load(record); err != nil {
			return // it may be a later release's, and need anything
		}
		for _, name := range record.packs() {
			needed[name] = true
		}
		if record.Snapshot != "" && !needed[record.Snapshot] {
			needed[record.Snapshot] = true
			snapshot, _ := h.Snapshot(record.Snapshot)
			for _, entry := range snapshot.Entries {
				needed[entry.Pack] = true
			}
		}
	}
	files, _ := os.ReadDir(h.path("content"))
	for _, file := range files {
		if !needed[strings.TrimSuffix(file.Name(), tree.IndexSuffix)] {
			_ = os.Remove(h.path("content", file.Name()))
		}
	}
}

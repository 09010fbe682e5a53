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

// Expire removes, from all histories in state that are not in use, what is past
// the limits: the oldest first, and never for its size the last run of all. It
// looks once an hour.
func Expire(state string, limits Limits) {
	marker := filepath.Join(state, "workspaces", "expired")
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()) < time.Hour || os.WriteFile(marker, nil, 0o600) != nil {
		return
	}
	var idle []*History
	var ages []time.Time
	folders, _ := os.ReadDir(filepath.Dir(marker))
	for _, folder := range folders {
		h := &History{dir: filepath.Join(filepath.Dir(marker), folder.Name())}
		h.use = flock.New(h.path("use"))
		if taken, _ := h.use.TryLock(); taken {
			defer h.use.Close()
			h.removeSpareCopies()
			idle, ages = append(idle, h), append(ages, h.runStarts()...)
		}
	}
	expireCopies(idle, limits)
	slices.SortFunc(ages, time.Time.Compare)
	for cutoff := time.Now().Add(-limits.Age); ; {
		size := int64(0)
		for _, h := range idle {
			size += h.expire(cutoff)
		}
		ages = slices.DeleteFunc(ages, func(age time.Time) bool { return !age.After(cutoff) })
		if size <= limits.Size || len(ages) == 0 {
			return
		}
		cutoff = ages[len(ages)/4]
	}
}

func (r *Record) time() time.Time {
	began, _ := time.Parse(nameTime, r.name[:min(len(r.name), len(nameTime))])
	return began
}

// Key is the same for the records that are undone, and expire, together.
func (r *Record) Key() string {
	if r.Group != "" {
		return r.Group
	}
	return r.ID
}

// runStarts returns when each run or batch began.
func (h *History) runStarts() (starts []time.Time) {
	records, _ := h.Records()
	seen := map[string]bool{}
	for _, record := range records {
		if !seen[record.Key()] {
			seen[record.Key()], starts = true, append(starts, record.time())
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
		if recent[record.Key()] = recent[record.Key()] || !record.time().Before(cutoff); recent[record.Key()] {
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

// isShared reports a link to one of git's objects, which takes no room while the repository has it too.
func isShared(file fs.DirEntry, info fs.FileInfo) bool {
	return strings.HasPrefix(file.Name(), "object-") && tree.HasOtherNames(info)
}

// removeUnneeded removes the content that none of records names.
func (h *History) removeUnneeded(records []*Record) {
	needed := map[string]bool{}
	for _, name := range h.copyNames() {
		maps.Copy(needed, mirror.Packs(h.path("copies", name)))
	}
	for _, record := range records {
		if h.Load(record) != nil {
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

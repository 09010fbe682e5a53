package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gofrs/flock"

	"agentctl/pkg/internal/fsutil"
)

// spareCopies is how many copies of a workspace are kept: one for a model, and one for its checks.
const spareCopies = 2

// A Slot is the folder of one private copy. It is locked until Release, or the death of the process.
type Slot struct {
	Dir  string
	lock *flock.Flock
}

// An Owner is the run whose work a Slot holds.
type Owner struct {
	ID      string  `json:"id"`
	Group   string  `json:"group,omitempty"`
	Mounted bool    `json:"mounted,omitempty"`
	Branch  *Branch `json:"branch,omitempty"`
	// Mark is what the copy noted of its overlaid folders as the work began.
	Mark []byte `json:"mark,omitempty"`
}

func (h *History) copyNames() (names []string) {
	items, _ := os.ReadDir(h.path("copies"))
	for _, item := range items {
		if item.IsDir() {
			names = append(names, item.Name())
		}
	}
	return names
}

// trySlot returns nil if the slot is in use.
func (h *History) trySlot(name string) (*Slot, error) {
	slot := &Slot{Dir: h.path("copies", name), lock: flock.New(h.path("copies", name+".lock"))}
	if taken, err := slot.lock.TryLock(); !taken {
		return nil, err
	}
	return slot, nil
}

// TakeSlot locks and returns a free slot of a kind. It may still hold an earlier copy, to bring up
// to date.
func (h *History) TakeSlot(kind string) (*Slot, error) {
	if err := os.MkdirAll(h.path("copies"), 0o700); err != nil {
		return nil, err
	}
	for i := 0; ; i++ {
		slot, err := h.trySlot(fmt.Sprint(kind, i))
		if err != nil {
			return nil, err
		}
		if slot == nil {
			continue
		}
		if _, owned := slot.Owner(); owned {
			slot.Release()
			continue
		}
		if err := slot.prepare(); err != nil {
			slot.Release()
			return nil, err
		}
		return slot, nil
	}
}

func (s *Slot) prepare() (err error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return err
	}
	if s.Dir, err = filepath.EvalSymlinks(s.Dir); err != nil {
		return err
	}
	return os.Chtimes(s.Dir, time.Time{}, time.Now()) // the least recently used expires first
}

// AbandonedSlots locks and returns the slots that hold the work of a run which was killed.
func (h *History) AbandonedSlots() (slots []*Slot) {
	for _, name := range h.copyNames() {
		if _, owned := (&Slot{Dir: h.path("copies", name)}).Owner(); !owned {
			continue
		}
		slot, _ := h.trySlot(name)
		if slot == nil {
			continue
		}
		if _, owned := slot.Owner(); !owned { // another process has just recovered it
			slot.Release()
			continue
		}
		if err := slot.prepare(); err != nil {
			slot.Release()
			continue
		}
		slots = append(slots, slot)
	}
	return slots
}

func (s *Slot) ownerPath() string { return filepath.Join(s.Dir, "owner") }

func (s *Slot) keptPath() string { return filepath.Join(s.Dir, "kept") }

// Own keeps the copy from being used again until Disown, even after a kill.
func (s *Slot) Own(owner Owner) error {
	if err := os.WriteFile(s.keptPath(), nil, 0o600); err != nil {
		return err
	}
	text, _ := json.Marshal(owner) // strings always encode
	return os.WriteFile(s.ownerPath(), text, 0o600)
}

// Owner returns the owner that was given to Own.
func (s *Slot) Owner() (owner Owner, owned bool) {
	text, _ := os.ReadFile(s.ownerPath())
	return owner, json.Unmarshal(text, &owner) == nil
}

// NoteKept records that a path is part of the owner's change, even if git ignores it.
func (s *Slot) NoteKept(name string) error {
	file, err := os.OpenFile(s.keptPath(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(name + "\x00")
	return errors.Join(err, file.Close())
}

// Kept returns the paths that were given to NoteKept since Own.
func (s *Slot) Kept() []string {
	text, _ := os.ReadFile(s.keptPath())
	names := strings.Split(string(text), "\x00")
	return names[:len(names)-1] // the last is empty, or was torn
}

// Disown says that the copy holds nothing of value.
func (s *Slot) Disown() error { return os.Remove(s.ownerPath()) }

// Release frees the slot for others.
func (s *Slot) Release() { s.lock.Close() }

// Discard removes the copy, and frees the slot.
func (s *Slot) Discard() error { return errors.Join(fsutil.RemoveAll(s.Dir), s.lock.Close()) }

// idleSlots locks and returns the slots that are not in use, the most recently used first.
func (h *History) idleSlots() (slots []*Slot) {
	for _, name := range h.copyNames() {
		if slot, _ := h.trySlot(name); slot != nil {
			slots = append(slots, slot)
		}
	}
	slices.SortFunc(slots, latestFirst)
	return slots
}

func latestFirst(a, b *Slot) int { return b.lastUse().Compare(a.lastUse()) }

func (s *Slot) lastUse() time.Time {
	info, err := os.Stat(s.Dir)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// removeSpareCopies removes the extra copies that concurrent runs have left.
func (h *History) removeSpareCopies() {
	if len(h.copyNames()) <= spareCopies {
		return
	}
	for _, slot := range h.idleSlots() {
		_, owned := slot.Owner()
		if owned || isSpare(filepath.Base(slot.Dir)) {
			slot.Release()
		} else {
			_ = slot.Discard() // it is tried again the next time
		}
	}
}

// isSpare reports whether name is that of one of the first slots of a kind, which are kept for the
// next run.
func isSpare(name string) bool {
	number, err := strconv.Atoi(strings.TrimLeftFunc(name, unicode.IsLetter))
	return err == nil && number < spareCopies
}

// expireCopies removes the copies that are too old, and the least recently used ones if all
// together are too large.
func expireCopies(histories []*History, limits Limits) {
	var slots []*Slot
	for _, h := range histories {
		slots = append(slots, h.idleSlots()...)
	}
	slices.SortFunc(slots, latestFirst)
	size := int64(0)
	for i, slot := range slots {
		_, owned := slot.Owner()
		if len(slots) > spareCopies { // with fewer, none goes for its size
			size += sizeOf(slot.Dir)
		}
		isSurplus := size > limits.Size && i >= spareCopies && !owned
		if isSurplus || time.Since(slot.lastUse()) > limits.Age {
			_ = slot.Discard() // it is tried again the next time
		} else {
			slot.Release()
		}
	}
}

package history

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"time"

	"agentctl/pkg/workspace/internal/tree"
)

// Exists reports whether a workspace has a history in the folder state.
func Exists(state, workspace string) bool {
	_, err := os.Stat(folderOf(state, workspace))
	return state != "" && err == nil
}

const (
	heartbeat = 500 * time.Millisecond
	// afterlife allows for beats that came late, and for children that took a moment to die.
	afterlife = 3 * time.Second
)

// beat dates the claim of a record anew until stop is called.
func (h *History) beat(r *Record) (stop func()) {
	stopped, claim := make(chan struct{}), h.path("open", r.name)
	go func() {
		for {
			select {
			case now := <-time.After(heartbeat):
				_ = os.Chtimes(claim, now, now) // it is gone once the run has ended
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}

// LastAlive returns a time by which the run of an abandoned record had stopped writing.
func (h *History) LastAlive(r *Record) time.Time {
	if info, err := os.Stat(h.path("open", r.name)); err == nil {
		return info.ModTime().Add(afterlife)
	}
	return time.Now()
}

// Damage holds the protected files that a run changed, and that could not be put back.
type Damage map[string]Damaged

// Damaged is how a run left a file.
type Damaged struct {
	Stamp tree.Stamp `json:"stamp"` // zero if it was deleted
	Kinds []string   `json:"kinds,omitempty"`
}

func (h *History) damage() Damage {
	damage := Damage{}
	text, _ := os.ReadFile(h.path("damage")) // mostly there is none
	_ = json.Unmarshal(text, &damage)
	return damage
}

func (h *History) saveDamage(damage Damage) error {
	text, err := json.Marshal(damage)
	if err != nil {
		return err
	}
	return h.write(h.path("damage"), text)
}

// AddDamage stores more.
func (h *History) AddDamage(more Damage) error {
	damage := h.damage()
	maps.Copy(damage, more)
	return h.saveDamage(damage)
}

// SiftDamage forgets the damage that no longer stands, and returns the first path that does, or "".
func (h *History) SiftDamage(stands func(path string, d Damaged) bool) (first string, err error) {
	damage := h.damage()
	count := len(damage)
	if maps.DeleteFunc(damage, func(path string, d Damaged) bool { return !stands(path, d) }); len(damage) < count {
		err = h.saveDamage(damage)
	}
	if len(damage) > 0 {
		first = slices.Min(slices.Collect(maps.Keys(damage)))
	}
	return first, err
}

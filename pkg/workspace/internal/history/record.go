package history

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"agentctl/pkg/workspace/internal/tree"
)

// Version is that of the stored form of records and snapshots.
const Version = 1

// A Record is one thing that happened to a workspace. Its stored form is a line
// of JSON, then its changes.
type Record struct {
	Version int    `json:"checkpoint"`
	ID      string `json:"id"`              // of a run, which may have several records
	Group   string `json:"group,omitempty"` // of the batch that the run is in
	// Saved marks what an undo or a put-back replaced.
	Saved bool `json:"saved,omitempty"`
	// Unkept marks a run that had no checkpoint.
	Unkept bool `json:"unkept,omitempty"`
	// GitDir is that of the tree.Folder.
	GitDir string `json:"gitDir,omitempty"`
	// Snapshot names the checkpoint of a run that works in the workspace itself.
	// Until it has Ended, its changes are whatever differs from that.
	Snapshot string `json:"snapshot,omitempty"`
	Ended    bool   `json:"ended,omitempty"`
	// Rules say what the run was to leave alone.
	Rules json.RawMessage `json:"rules,omitempty"`

	Changes []tree.Change `json:"-"`
	name    string
}

const nameTime = "20060102-150405.000000000"

func newName() string {
	return time.Now().UTC().Format(nameTime) + "-" + strings.ToLower(rand.Text()[:6])
}

// Begin marks a run as under way until end is called. It may be given a record,
// which it saves, and which counts as abandoned if the process dies first.
func (h *History) Begin(r *Record) (end func(), err error) {
	name := newName()
	release, err := claim(h.path("open", name))
	if err != nil || r == nil {
		return release, err
	}
	r.name = name
	if err := h.Save(r); err != nil {
		release()
		return nil, err
	}
	stop := h.beat(r)
	return sync.OnceFunc(func() { stop(); release() }), nil
}

// Save stores a record, in place of its earlier form.
func (h *History) Save(r *Record) error {
	if r.name == "" {
		r.name = newName()
	}
	r.Version = Version
	head, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return h.write(h.path("records", r.name), tree.AppendChanges(append(head, '\n'), r.Changes))
}

// Records returns all records, the oldest first and without their changes.
func (h *History) Records() (records []*Record, err error) {
	files, err := os.ReadDir(h.path("records"))
	for _, file := range files {
		record := &Record{name: file.Name()}
		if h.read(record, false) != nil {
			record = &Record{name: file.Name()} // Load says what is wrong, if this is the one that is wanted
		}
		records = append(records, record)
	}
	return records, err
}

// Load reads the changes of a record.
func (h *History) Load(r *Record) error { return h.read(r, true) }

func (h *History) read(r *Record, whole bool) error {
	file, err := os.Open(h.path("records", r.name))
	if err != nil {
		return err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	head, _ := reader.ReadBytes('\n')
	switch {
	case json.Unmarshal(head, r) != nil || r.Version < 1:
		err = errors.New("it is damaged")
	case whole && r.Version > Version:
		err = errors.New("a later release wrote it; upgrade agentctl")
	case whole:
		var text strings.Builder
		if _, err = io.Copy(&text, reader); err == nil {
			r.Changes, err = tree.ParseChanges(text.String())
		}
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", file.Name(), err)
	}
	return nil
}

// Survey reports whether a run is under way, and returns the records of the runs
// that died after their checkpoint.
func (h *History) Survey() (busy bool, abandoned []*Record, err error) {
	claims, err := os.ReadDir(h.path("open"))
	for _, file := range claims {
		lock := flock.New(h.path("open", file.Name()))
		if free, _ := lock.TryRLock(); !free {
			busy = true
			continue
		}
		record := &Record{name: file.Name()}
		if h.Load(record) == nil && record.Snapshot != "" && !record.Ended {
			abandoned = append(abandoned, record)
		} else if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > time.Minute { // not one that is about to be locked
			_ = os.Remove(lock.Path())
		}
		lock.Close()
	}
	return busy, abandoned, err
}

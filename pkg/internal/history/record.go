package history

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
)

// Version is that of the stored form of records and snapshots. Version 1 had no
// line of repositories, and none of the fields after Ended.
const Version = 2

// A Record is one thing that happened to a workspace. Its stored form is a line
// of JSON, a line with its Repositories, and then its Files.
type Record struct {
	Version int    `json:"checkpoint"`
	ID      string `json:"id"`              // of a run, which may have several records
	Group   string `json:"group,omitempty"` // of the batch that the run is in
	// Saved marks what an undo replaced.
	Saved bool `json:"saved,omitempty"`
	// Unkept marks a run that had no checkpoint.
	Unkept bool `json:"unkept,omitempty"`
	// GitDir is that of the tree.Folder.
	GitDir string `json:"gitDir,omitempty"`
	// Snapshot names the checkpoint of a run that works in the workspace itself.
	// Until it has Ended, its changes are whatever differs from that.
	Snapshot string `json:"snapshot,omitempty"`
	Ended    bool   `json:"ended,omitempty"`

	Workspace git.Name `json:"workspace,omitempty"`
	// Top is the folder that its paths lead from, if that is above the workspace.
	Top git.Name `json:"top,omitempty"`
	// Kept marks a change that has not reached the workspace.
	Kept bool `json:"kept,omitempty"`
	// Delivering marks a change of which any part may have.
	Delivering bool `json:"delivering,omitempty"`
	// Elsewhere marks a group whose runs worked in other workspaces.
	Elsewhere bool `json:"elsewhere,omitempty"`

	// Branch is set for a kept change that goes to one, and not to the workspace's files.
	Branch *Branch `json:"branch,omitempty"`

	Contents `json:"-"`
	name     string
}

// A Branch is one that a change is made for.
type Branch struct {
	Name string `json:"name"`
	// Base is the commit that the change starts from: the branch's own if it Existed, and else HEAD's.
	Base    string `json:"base"`
	Existed bool   `json:"existed,omitempty"`
	Message string `json:"message,omitempty"` // for what is uncommitted
}

// Contents are what a change consists of.
type Contents struct {
	Files        []tree.Change // sorted
	Repositories []Repository
}

// IsEmpty reports whether c changes nothing.
func (c Contents) IsEmpty() bool { return len(c.Files)+len(c.Repositories) == 0 }

// A Repository is the part of a change that is in one of git's.
type Repository struct {
	Top git.Name `json:"top"` // of its working tree
	git.Change
	// Objects is a pack of those that the Change needs.
	Objects tree.Entry `json:"objects"`
	// Operation holds the files of a merge, a rebase or the like that is under way.
	Operation []tree.Change `json:"operation,omitempty"`
	// LFS holds the new content that its commits point to.
	LFS []tree.Change `json:"lfs,omitempty"`
}

// packs returns the names of the store's files that c relies on.
func (c Contents) packs() (names []string) {
	changes := slices.Clone(c.Files)
	for _, r := range c.Repositories {
		names = append(names, r.Objects.Pack)
		changes = slices.Concat(changes, r.Operation, r.LFS)
	}
	for _, change := range changes {
		names = append(names, change.Old.Pack, change.New.Pack)
	}
	return names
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
	return sync.OnceFunc(release), nil
}

// Save stores a record, in place of its earlier form.
func (h *History) Save(r *Record) error {
	if r.name == "" {
		r.name = newName()
	}
	r.Version = Version
	r.Workspace = git.Name(h.workspace)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	if err := errors.Join(encoder.Encode(r), encoder.Encode(r.Repositories)); err != nil {
		return err
	}
	return h.write(h.path("records", r.name), tree.AppendChanges(text.Bytes(), r.Files))
}

// Remove deletes a record.
func (h *History) Remove(r *Record) error { return os.Remove(h.path("records", r.name)) }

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
		r.Contents, err = readContents(reader, r.Version)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", file.Name(), err)
	}
	return nil
}

func readContents(reader *bufio.Reader, version int) (c Contents, err error) {
	if version >= 2 {
		line, _ := reader.ReadBytes('\n')
		if json.Unmarshal(line, &c.Repositories) != nil {
			return c, errors.New("it is damaged")
		}
	}
	var text strings.Builder
	if _, err := io.Copy(&text, reader); err != nil {
		return c, err
	}
	c.Files, err = tree.ParseChanges(text.String())
	return c, err
}

// Survey reports whether a run is under way, and returns the records of the runs
// that died while they wrote to the workspace.
func (h *History) Survey() (busy bool, abandoned []*Record, err error) {
	claims, err := os.ReadDir(h.path("open"))
	for _, file := range claims {
		lock := flock.New(h.path("open", file.Name()))
		if free, _ := lock.TryRLock(); !free {
			busy = true
			continue
		}
		record := &Record{name: file.Name()}
		if h.Load(record) == nil && (record.Delivering || record.Snapshot != "" && !record.Ended) {
			abandoned = append(abandoned, record)
		} else if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > time.Minute { // not one that is about to be locked
			_ = os.Remove(lock.Path())
		}
		lock.Close()
	}
	return busy, abandoned, err
}

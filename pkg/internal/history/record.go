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
	"time"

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
	// Saved marks a record of what an undo replaced, by which that undo can be undone.
	Saved bool `json:"saved,omitempty"`
	// Undoes is the ID or the Group that such an undo took back, if it is known.
	Undoes string `json:"undoes,omitempty"`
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
	// Accepted marks a delivery of what an earlier record holds. It has only the part that the workspace lacked.
	Accepted bool `json:"accepted,omitempty"`
	// Delivering marks a change that is being written, so that any part may be in the workspace.
	Delivering bool `json:"delivering,omitempty"`
	// Elsewhere marks a group whose runs worked in other workspaces.
	Elsewhere bool `json:"elsewhere,omitempty"`

	// Branch is set for a kept change that goes to one, and not to the workspace's files.
	Branch *Branch `json:"branch,omitempty"`

	Contents `json:"-"`
	name     string
}

// A Branch is the git branch that a change is to be delivered to.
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
	Bases        []Base
}

// A Base is a folder of installed packages that a change adds to.
type Base struct {
	Home git.Name `json:"home"`
	// Packages are the names in Home that the change leaves in place.
	Packages []git.Name `json:"packages"`
}

// A head is the first line of a stored record.
type head struct {
	*Record
	Bases []Base `json:"bases,omitempty"`
}

// IsEmpty reports whether c changes nothing.
func (c Contents) IsEmpty() bool { return len(c.Files)+len(c.Repositories) == 0 }

// A Repository is the part of a change that is in one git repository.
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

// Save stores a record, in place of its earlier form.
func (h *History) Save(r *Record) error {
	if r.name == "" {
		r.name = newName()
	}
	r.Version = Version
	r.Workspace = git.Name(h.workspace)
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	if err := errors.Join(encoder.Encode(head{r, r.Bases}), encoder.Encode(r.Repositories)); err != nil {
		return err
	}
	return h.write(h.path("records", r.name), tree.AppendChanges(text.Bytes(), r.Files))
}

// Records returns all records, the oldest first and without their changes.
func (h *History) Records() (records []*Record, err error) {
	files, err := os.ReadDir(h.path("records"))
	for _, file := range files {
		record := &Record{name: file.Name()}
		if err := h.read(record, false); err != nil {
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
	line, _ := reader.ReadBytes('\n')
	first := head{Record: r}
	switch {
	case json.Unmarshal(line, &first) != nil || r.Version < 1:
		err = errors.New("it is damaged")
	case whole && r.Version > Version:
		err = errors.New("a later release wrote it; upgrade agentctl")
	case whole:
		r.Contents, err = readContents(reader, r.Version)
		r.Bases = first.Bases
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

// Time returns when r was first saved.
func (r *Record) Time() time.Time {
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

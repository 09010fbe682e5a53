// Package runs keeps the record of each writing run in a state folder, and finds it again.
//
//	STATE/runs/START-WORKSPACE-ID/
//		result.ndjson    a header, then the result so far; the last whole line counts
//		events.ndjson    its events, without llm_stream
//		session.ndjson   its conversation
//		lock             held while the run goes on
//
// A run writes its record through [Create]. [List] and [Find] return a [Run], and need only
// the names of the folders. A run writes only in its own folder, so none can damage another.
// The run's change is not here: package change keeps it under the same id.
//
// Only the user can read a record. It outlasts a kill, but is not synced to the disk, and
// is removed once it has expired.
package runs

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"
)

const (
	format  = "agentctl-run"
	version = 1

	resultFile  = "result.ndjson"
	eventsFile  = "events.ndjson"
	sessionFile = "session.ndjson"
	lockFile    = "lock"
)

// The status of a run that has no result of its own yet, or never got one.
const (
	Running     = "running"
	Interrupted = "interrupted"
)

// Last stands for the newest run in a workspace.
const Last = "last"

// ErrNotFound is in the error for a name that no run has.
var ErrNotFound = errors.New("there is no such run, or it has expired")

// A Run is the record of one run.
type Run struct {
	ID    string
	State string // the state folder that it is in

	name string // of its folder
}

func runsDir(state string) string { return filepath.Join(state, "runs") }

func (r Run) path(file string) string { return filepath.Join(runsDir(r.State), r.name, file) }

// workspaceKey returns the short hash of a workspace's path that is in the name of a run's folder.
func workspaceKey(workspace string) string {
	if absolute, err := filepath.Abs(workspace); err == nil {
		workspace = absolute
	}
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = resolved
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(workspace)))
}

// List returns the runs in a workspace, newest first. An empty workspace means all of them.
func List(state, workspace string) (all []Run, err error) {
	dir, err := os.Open(runsDir(state))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	key := workspaceKey(workspace)
	for _, name := range slices.Backward(names) {
		parts := strings.SplitN(name, "-", 3)
		if len(parts) == 3 && (workspace == "" || parts[1] == key) {
			all = append(all, Run{ID: parts[2], State: state, name: name})
		}
	}
	return all, err
}

// Find returns the run that name stands for. An id, or a unique start of one, is looked
// for in all workspaces. [Last] is the newest run in workspace.
func Find(state, workspace, name string) (Run, error) {
	if name == Last {
		all, err := List(state, workspace)
		if err != nil {
			return Run{}, err
		}
		if len(all) == 0 {
			return Run{}, fmt.Errorf("the last run in the workspace %s: %w", workspace, ErrNotFound)
		}
		return all[0], nil
	}
	all, err := List(state, "")
	if err != nil {
		return Run{}, err
	}
	all = slices.DeleteFunc(all, func(r Run) bool { return !r.startsWith(name) })
	switch len(all) {
	case 0:
		return Run{}, fmt.Errorf("%.60q: %w", name, ErrNotFound)
	case 1:
		return all[0], nil
	}
	return Run{}, fmt.Errorf("%d runs start with %q, such as %s and %s; give more of the id", len(all), name, all[0].ID, all[1].ID)
}

// startsWith reports whether r's id has this start, which may leave out "run_".
func (r Run) startsWith(start string) bool {
	start = strings.TrimPrefix(start, "run_")
	return start != "" && strings.HasPrefix(strings.TrimPrefix(r.ID, "run_"), start)
}

// EventsPath returns the file of its events.
func (r Run) EventsPath() string { return r.path(eventsFile) }

// SessionPath returns the file of its conversation.
func (r Run) SessionPath() string { return r.path(sessionFile) }

// A Result is one line of JSON: a run's result, with its task, workspace and startedAt.
type Result []byte

// Status returns the run's status, which may also be [Running] or [Interrupted].
func (r Result) Status() string { return gjson.GetBytes(r, "status").Str }

// IsDelivered reports whether the run itself delivered its change, which may have been empty.
func (r Result) IsDelivered() bool { return gjson.GetBytes(r, "delivered").Bool() }

// Workspace returns the folder that the run worked on.
func (r Result) Workspace() string { return gjson.GetBytes(r, "workspace").Str }

// Result returns how the run ended, or how far it has come. A run whose result says
// [Running], but whose lock is free, was killed: its status becomes [Interrupted].
func (r Run) Result() (Result, error) {
	result, err := r.readResult()
	if err != nil {
		return nil, err
	}
	if result.Status() != Running || r.isLocked() {
		return result, nil
	}
	result, err = r.readResult() // it may have ended a moment ago
	if err != nil {
		return nil, err
	}
	if result.Status() != Running {
		return result, nil
	}
	return bytes.Replace(result, []byte(`"status":"`+Running), []byte(`"status":"`+Interrupted), 1), nil
}

func (r Run) readResult() (Result, error) {
	text, err := os.ReadFile(r.path(resultFile))
	if err != nil {
		return nil, fmt.Errorf("cannot read the record of %s: %w", r.ID, err)
	}
	result, err := parseResult(text)
	if err != nil {
		return nil, fmt.Errorf("cannot read the record of %s in %s: %w", r.ID, r.path(""), err)
	}
	return result, nil
}

var errDamaged = errors.New("it is damaged; remove that folder")

// parseResult returns the last whole line of a result file. A kill or a full disk may have
// torn the line after it.
func parseResult(text []byte) (Result, error) {
	header, lines, _ := bytes.Cut(text, []byte("\n"))
	if gjson.GetBytes(header, "format").Str != format {
		return nil, errDamaged
	}
	if gjson.GetBytes(header, "version").Int() > version {
		return nil, errors.New("a later release wrote it; upgrade agentctl")
	}
	lines = lines[:max(0, bytes.LastIndexByte(lines, '\n'))]
	result := Result(lines[bytes.LastIndexByte(lines, '\n')+1:])
	// The header has the checksum of the first result, which is the only one once the run has
	// ended. Comparing it is much quicker than validating the JSON.
	isWhole := gjson.GetBytes(header, "crc32").Int() == int64(crc32.ChecksumIEEE(result)) || gjson.ValidBytes(result)
	if !isWhole || result.Status() == "" {
		return nil, errDamaged
	}
	return result, nil
}

func (r Run) isLocked() bool {
	lock := flock.New(r.path(lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

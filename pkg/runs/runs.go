// Package runs keeps the record of each writing run in a state folder, and finds it again.
//
//	STATE/runs/START-WORKSPACE-ID/
//		result.ndjson    a header, then the result so far; the last whole line counts
//		events.ndjson    its events
//		session.ndjson   its conversation
//		lock             held while the run goes on
//
// The name of a run's folder has all that is needed to sort, filter and find it. A run
// writes only there, so none can damage another. Package change keeps its change.
package runs

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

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

// A Run is the record of one.
type Run struct {
	ID    string
	State string // the state folder that it is in

	name string
}

func folder(state string) string { return filepath.Join(state, "runs") }

func (r Run) path(file string) string { return filepath.Join(folder(r.State), r.name, file) }

// keyOf stands for a workspace in the name of a run's folder.
func keyOf(workspace string) string {
	if absolute, err := filepath.Abs(workspace); err == nil {
		workspace = absolute
	}
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = resolved
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(workspace)))
}

// List returns the runs in a workspace, or with "" all, the newest first.
func List(state, workspace string) (all []Run, err error) {
	dir, err := os.Open(folder(state))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	key := keyOf(workspace)
	for _, name := range slices.Backward(names) {
		parts := strings.SplitN(name, "-", 3)
		if len(parts) == 3 && (workspace == "" || parts[1] == key) {
			all = append(all, Run{ID: parts[2], State: state, name: name})
		}
	}
	return all, err
}

// Find returns the run with an id or a unique start of one, wherever it worked, or the [Last] in workspace.
func Find(state, workspace, name string) (Run, error) {
	if name == Last {
		all, err := List(state, workspace)
		if len(all) > 0 || err != nil {
			return append(all, Run{})[0], err
		}
		return Run{}, fmt.Errorf("the last run in the workspace %s: %w", workspace, ErrNotFound)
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

// startsWith takes a start with or without the "run_" that all ids share.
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

// Status returns that of the result, or [Running] or [Interrupted].
func (r Result) Status() string { return gjson.GetBytes(r, "status").Str }

// IsDelivered reports whether the run itself delivered its change, which may have been empty.
func (r Result) IsDelivered() bool { return gjson.GetBytes(r, "delivered").Bool() }

// Workspace returns the folder that the run worked on.
func (r Result) Workspace() string { return gjson.GetBytes(r, "workspace").Str }

// Result returns how the run ended, or how far it has come.
func (r Run) Result() (Result, error) {
	result, err := r.readResult()
	if err != nil || result.Status() != Running || r.isLocked() {
		return result, err
	}
	result, err = r.readResult() // it may have ended a moment ago
	if err != nil || result.Status() != Running {
		return result, err
	}
	return bytes.Replace(result, []byte(`"status":"`+Running), []byte(`"status":"`+Interrupted), 1), nil
}

func (r Run) readResult() (Result, error) {
	text, err := readFile(r.path(resultFile))
	if err != nil {
		return nil, fmt.Errorf("cannot read the record of %s: %w", r.ID, err)
	}
	result, err := parseResult(text)
	if err != nil {
		return nil, fmt.Errorf("cannot read the record of %s in %s: %w", r.ID, r.path(""), err)
	}
	return result, nil
}

// readFile takes half the system calls of os.ReadFile, which counts with thousands of runs.
func readFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Go need not then set that flag and clear it again
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	text := make([]byte, info.Size())
	_, err = io.ReadFull(file, text)
	return text, err
}

var errDamaged = errors.New("it is damaged; remove that folder")

// parseResult passes over a last line that a kill or a full disk has torn.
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
	// The checksum is that of the first result, and much quicker than a look at its syntax.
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

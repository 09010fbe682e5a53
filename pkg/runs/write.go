package runs

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/history"
)

// startLayout sorts by time.
const startLayout = "20060102T150405.000000"

// A Writer makes the record of a run. After its first failure it writes nothing more, so
// that each file holds the start of what happened. It is not safe for concurrent use.
type Writer struct {
	run  Run
	lock *flock.Flock

	result, events, session *os.File
	pending                 *bufio.Writer // of events
	err                     error
}

// Create begins the record of a run, whose result so far has the status [Running].
func Create(state, workspace, id string, started time.Time, result Result) (*Writer, error) {
	if err := history.MakePrivate(state); err != nil {
		return nil, err
	}
	name := started.UTC().Format(startLayout) + "-" + workspaceKey(workspace) + "-" + id
	w := &Writer{run: Run{ID: id, State: state, name: name}}
	w.lock = flock.New(w.run.path(lockFile))
	w.err = os.MkdirAll(w.run.path(""), 0o700)
	if w.err == nil {
		w.err = w.lock.Lock()
	}
	w.events = w.create(eventsFile)
	w.session = w.create(sessionFile)
	w.pending = bufio.NewWriterSize(w.events, 64<<10)
	w.replaceResult(result)
	if w.err != nil {
		return nil, errors.Join(w.err, w.Discard())
	}
	return w, nil
}

func (w *Writer) create(name string) (file *os.File) {
	if w.err == nil {
		file, w.err = os.OpenFile(w.run.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	return file
}

func (w *Writer) write(to io.Writer, text []byte) {
	if w.err == nil {
		_, w.err = to.Write(text)
	}
}

// replaceResult atomically replaces the result file with one that holds only this result.
func (w *Writer) replaceResult(result Result) {
	const draft = "draft"
	w.result.Close() // a nil file only returns an error
	file := w.create(draft)
	header := fmt.Sprintf(`{"format":%q,"version":%d,"crc32":%d}`, format, version, crc32.ChecksumIEEE(result))
	w.write(file, fmt.Appendf(nil, "%s\n%s\n", header, result))
	closeErr := file.Close()
	w.err = cmp.Or(w.err, closeErr)
	if w.err == nil {
		w.err = os.Rename(w.run.path(draft), w.run.path(resultFile))
	}
	if w.err == nil {
		w.result, w.err = os.OpenFile(w.run.path(resultFile), os.O_WRONLY|os.O_APPEND, 0)
	}
}

// Update stores the result so far.
func (w *Writer) Update(result Result) { w.write(w.result, append(result, '\n')) }

// AddEvent stores a line, at the latest when Flush is called.
func (w *Writer) AddEvent(line []byte) {
	if len(line) > w.pending.Available() { // never write half a line, in case of a kill
		_ = w.Flush() // the caller's next Flush reports a failure
	}
	w.write(w.pending, line)
}

// AddToSession stores lines of the conversation at once.
func (w *Writer) AddToSession(lines []byte) { w.write(w.session, lines) }

// Flush writes out the events, and returns the first failure of any method.
func (w *Writer) Flush() error {
	if w.err == nil {
		w.err = w.pending.Flush()
	}
	return w.err
}

// Close stores the final result, even after a failure, and removes the records that have expired.
func (w *Writer) Close(result Result) error {
	earlier := w.Flush()
	w.err = nil
	w.replaceResult(result)
	w.release()
	expire(w.run.State)
	return cmp.Or(earlier, w.err)
}

// Discard removes the record, in place of Close.
func (w *Writer) Discard() error {
	w.release()
	return os.RemoveAll(w.run.path(""))
}

func (w *Writer) release() {
	for _, file := range []*os.File{w.result, w.events, w.session} {
		file.Close()
	}
	w.lock.Close()
}

// expire removes the records that are older than history.MaxAge, at most once an hour.
func expire(state string) {
	marker := filepath.Join(runsDir(state), "expired")
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()) < time.Hour {
		return
	}
	if os.WriteFile(marker, nil, 0o600) != nil {
		return
	}
	cutoff := time.Now().Add(-history.MaxAge).UTC().Format(startLayout)
	all, _ := List(state, "")
	for _, run := range all {
		started, _, _ := strings.Cut(run.name, "-")
		if started < cutoff && !run.isLocked() {
			_ = fsutil.RemoveAll(run.path("")) // it is tried again the next time
		}
	}
}

package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"

	"agentctl/pkg/x/linefile"
)

// journalStart is the first line that each batch writes to a journal.
const journalStart = `{"journal":1}`

// A journal lies beside a file of results while a batch runs. For each run under way
// it has the line to store if the batch is killed, so that what the run cost is not lost.
//
// It is not synced: it is to outlast the process, and a power cut loses only a few cents of it.
type journal struct {
	path string
	file *linefile.File
	left runsUnderWay // by the last batch, if that was killed

	mu       sync.Mutex
	hasBegun bool
	open     map[string]struct{} // the ids of runs that have no stored result yet
}

// A journalEntry is a line of a journal. One without Result says that the run's own is stored.
type journalEntry struct {
	RunID  string          `json:"runId"`
	Result json.RawMessage `json:"result"`
}

// runsUnderWay holds the latest line of each, by the id of the run.
type runsUnderWay map[string][]byte

func journalPath(results string) string { return results + ".running" }

// openJournal locks the journal of a file of results, and reads it into left.
func openJournal(results string, left runsUnderWay) (*journal, error) {
	file, err := linefile.Open(journalPath(results), left.read, mayBeTornEntry)
	if err != nil {
		return nil, err
	}
	return &journal{path: journalPath(results), file: file, left: left, open: map[string]struct{}{}}, nil
}

// readJournal reads the journal of another shard, if it has one, without locking it.
func readJournal(results string, into runsUnderWay) error {
	err := linefile.Read(journalPath(results), into.read, mayBeTornEntry)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (u runsUnderWay) read(line []byte) error {
	if string(line) == journalStart { // that batch has stored all earlier entries
		clear(u)
		return nil
	}
	var entry journalEntry
	if json.Unmarshal(line, &entry) != nil || entry.RunID == "" {
		return errors.New("this is not a journal of `agentctl batch`; move it away")
	}
	if entry.Result == nil {
		delete(u, entry.RunID)
	} else {
		u[entry.RunID] = append(entry.Result, '\n')
	}
	return nil
}

func mayBeTornEntry(line []byte) bool {
	const entryStart = `{"runId":`
	return bytes.HasPrefix([]byte(journalStart), line) ||
		bytes.HasPrefix([]byte(entryStart), line[:min(len(line), len(entryStart))])
}

func (u runsUnderWay) lines() (lines []byte) {
	for _, runID := range slices.Sorted(maps.Keys(u)) {
		lines = append(lines, u[runID]...)
	}
	return lines
}

// begin marks all earlier entries as stored. The caller must have stored j.left.
func (j *journal) begin() error {
	j.hasBegun = true
	return j.file.Write([]byte(journalStart + "\n"))
}

// note replaces the line that stands for a run.
func (j *journal) note(runID string, resultLine []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.open[runID] = struct{}{}
	return j.file.Write(fmt.Appendf(nil, `{"runId":%q,"result":%s}`+"\n", runID, bytes.TrimSpace(resultLine)))
}

// drop marks the line of a run as no longer needed.
func (j *journal) drop(runID string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, isOpen := j.open[runID]; !isOpen {
		return nil
	}
	delete(j.open, runID)
	return j.file.Write(fmt.Appendf(nil, `{"runId":%q}`+"\n", runID))
}

// close also removes the journal if every run in it has a stored result.
func (j *journal) close() {
	j.file.Close()
	if j.hasBegun && len(j.open) == 0 {
		os.Remove(j.path) // if it stays, the next batch finds nothing in it
	}
}

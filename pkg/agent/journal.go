package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"agentctl/pkg/x/linefile"
)

const (
	journalFormat  = "agentctl-session"
	journalVersion = 1
)

// A journal is a session on disk: a header, then one record a line.
type journal struct {
	file      *linefile.File
	hasHeader bool
}

// OpenSession opens the journal at path, or creates it, and locks it until
// Close. A failure is an *Error with CodeUsage, and leaves the file as it was.
func OpenSession(path string) (*Session, error) {
	j := &journal{}
	session := &Session{journal: j}
	read := func(line []byte) error {
		if !j.hasHeader {
			j.hasHeader = true
			return checkJournalHeader(line)
		}
		var change record
		err := json.Unmarshal(line, &change)
		if err == nil {
			err = session.apply(change)
		}
		if err != nil {
			return fmt.Errorf("%w; the session is damaged, so restore it or start another", err)
		}
		return nil
	}
	mayBeTorn := func(line []byte) bool { return j.hasHeader || bytes.HasPrefix(journalHeader(), line) }

	var err error
	if j.file, err = linefile.Open(path, read, mayBeTorn); err != nil {
		return nil, Errorf(CodeUsage, "cannot use the session: %w", err)
	}
	return session, nil
}

func journalHeader() []byte {
	return fmt.Appendf(nil, `{"format":%q,"version":%d}`+"\n", journalFormat, journalVersion)
}

func checkJournalHeader(line []byte) error {
	var header struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	if json.Unmarshal(line, &header) != nil || header.Format != journalFormat || header.Version < 1 {
		return errors.New("this is not an agentctl session; name a new file")
	}
	if header.Version > journalVersion {
		return fmt.Errorf("its format version is %d and this agentctl reads up to %d; upgrade agentctl", header.Version, journalVersion)
	}
	return nil
}

func (j *journal) append(change record) error {
	line, err := marshal(change)
	if err != nil {
		return err
	}
	if !j.hasHeader {
		line = append(journalHeader(), line...)
	}
	if err := j.file.Append(append(line, '\n')); err != nil {
		return Errorf(CodeIO, "cannot write the session: %w", err)
	}
	j.hasHeader = true
	return nil
}

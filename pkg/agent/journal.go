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
	journalVersion = 2
)

// A journal is a session on disk: a header, then one record a line.
type journal struct {
	file    *linefile.File
	version int // that the file has declared last; 0 without a header
}

// OpenSession opens the journal at path, or creates it, and locks it until
// Close. A failure is an *Error with CodeUsage, and leaves the file as it was.
func OpenSession(path string) (*Session, error) {
	j := &journal{}
	session := &Session{journal: j}
	read := func(line []byte) error {
		if j.version == 0 {
			return j.readHeader(line)
		}
		var change record
		err := json.Unmarshal(line, &change)
		if change.Kind == recordVersion && change.Version > j.version {
			return j.setVersion(change.Version)
		}
		if err == nil {
			err = session.apply(change)
		}
		if err != nil {
			return fmt.Errorf("%w; the session is damaged, so restore it or start another", err)
		}
		return nil
	}
	mayBeTorn := func(line []byte) bool {
		return j.version > 0 || bytes.HasPrefix(journalHeader(1), line) || bytes.HasPrefix(journalHeader(journalVersion), line)
	}

	var err error
	if j.file, err = linefile.Open(path, read, mayBeTorn); err != nil {
		return nil, Errorf(CodeUsage, "cannot use the session: %w", err)
	}
	return session, nil
}

func journalHeader(version int) []byte {
	return fmt.Appendf(nil, `{"format":%q,"version":%d}`+"\n", journalFormat, version)
}

func (j *journal) readHeader(line []byte) error {
	var header struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	if json.Unmarshal(line, &header) != nil || header.Format != journalFormat || header.Version < 1 {
		return errors.New("this is not an agentctl session; name a new file")
	}
	return j.setVersion(header.Version)
}

func (j *journal) setVersion(version int) error {
	if version > journalVersion {
		return fmt.Errorf("its format version is %d and this agentctl reads up to %d; upgrade agentctl", version, journalVersion)
	}
	j.version = version
	return nil
}

func (j *journal) append(change record) error {
	line, err := marshal(change)
	if err != nil {
		return err
	}
	switch {
	case j.version == 0:
		line = append(journalHeader(journalVersion), line...)
	case j.version < journalVersion: // an older release must stop here, and not skip what it does not know
		line = fmt.Appendf(nil, `{"type":%q,"version":%d}`+"\n%s", recordVersion, journalVersion, line)
	}
	if err := j.file.Append(append(line, '\n')); err != nil {
		return Errorf(CodeIO, "cannot write the session: %w", err)
	}
	j.version = journalVersion
	return nil
}

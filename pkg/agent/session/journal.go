package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"agentctl/pkg/x/linefile"
)

const (
	journalFormat  = "agentctl-session"
	journalVersion = 3
)

// A journal is a session on disk: a header, then one record a line.
type journal struct {
	file    *linefile.File
	version int // that the file has declared last; 0 without a header
}

// Open opens the journal at path, or creates it, and locks it until
// Close. A failure leaves the file as it was.
func Open(path string) (*Session, error) {
	j := &journal{}
	session := &Session{journal: j}
	read := func(line []byte) error { return j.read(line, session) }
	mayBeTorn := func(line []byte) bool {
		for version := 1; version <= journalVersion; version++ {
			if bytes.HasPrefix(journalHeader(version), line) {
				return true
			}
		}
		return j.version > 0
	}

	file, err := linefile.Open(path, read, mayBeTorn)
	if err != nil {
		return nil, fmt.Errorf("cannot use the session: %w", err)
	}
	j.file = file
	return session, nil
}

// read applies a line of the journal to session.
func (j *journal) read(line []byte, session *Session) error {
	if j.version == 0 {
		return j.readHeader(line)
	}
	var r record
	err := json.Unmarshal(line, &r)
	if r.Kind == recordVersion && r.Version > j.version {
		return j.setVersion(r.Version)
	}
	if err == nil {
		err = session.apply(r)
	}
	if err != nil {
		return fmt.Errorf("%w; the session is damaged, so restore it or start another", err)
	}
	return nil
}

func journalHeader(version int) []byte {
	return fmt.Appendf(nil, `{"format":%q,"version":%d}`+"\n", journalFormat, version)
}

func (j *journal) readHeader(line []byte) error {
	var header struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	err := json.Unmarshal(line, &header)
	if err != nil || header.Format != journalFormat || header.Version < 1 {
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

func (j *journal) append(r record) error {
	var lines bytes.Buffer
	switch {
	case j.version == 0:
		lines.Write(journalHeader(journalVersion))
	case j.version < journalVersion: // an older release must stop here, and not skip what it does not know
		fmt.Fprintf(&lines, `{"type":%q,"version":%d}`+"\n", recordVersion, journalVersion)
	}
	if err := encode(&lines, r); err != nil {
		return err
	}
	if err := j.file.Append(lines.Bytes()); err != nil {
		return fmt.Errorf("cannot write the session: %w", err)
	}
	j.version = journalVersion
	return nil
}

func encode(lines *bytes.Buffer, r record) error {
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(false) // escapes would change the bytes of signed state
	return encoder.Encode(r)
}

// Read returns a session in memory that goes on from the journal at path, which it leaves alone.
func Read(path string) (*Session, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s := new(Session)
	j := new(journal)
	for line := range bytes.Lines(text) {
		if !bytes.HasSuffix(line, []byte("\n")) { // a kill tore it
			break
		}
		if err := j.read(line, s); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return s, nil
}

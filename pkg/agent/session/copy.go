package session

import (
	"bytes"
	"fmt"
	"os"
)

// Passing returns an empty session that will not outlast its run, and so need not
// remember what a compaction has replaced.
func Passing() *Session { return &Session{isPassing: true} }

// CopyTo gives write the whole session as the lines of a journal, and then each record that
// is added, until it is called with nil. Write must not keep the lines.
func (s *Session) CopyTo(write func(lines []byte)) {
	if s.copy = write; write == nil {
		return
	}
	write(journalHeader(journalVersion))
	for _, r := range s.past {
		s.copyRecord(r)
	}
}

func (s *Session) copyRecord(r record) {
	var line bytes.Buffer
	if s.copy != nil && encode(&line, r) == nil {
		s.copy(line.Bytes())
	}
}

// Read returns a session in memory that goes on from the journal at path, which it leaves alone.
func Read(path string) (*Session, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	s, j := new(Session), new(journal)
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

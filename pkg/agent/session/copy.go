package session

import "bytes"

// Temporary returns an empty session that will not outlast its run. It does not keep
// the messages that a compaction has replaced, which saves memory in a long run.
func Temporary() *Session { return &Session{isTemporary: true} }

// CopyTo calls write with the whole session as the lines of a journal, and then with each
// record that is added. A nil write ends that. The lines are valid only during the call.
func (s *Session) CopyTo(write func(lines []byte)) {
	s.copy = write
	if write == nil {
		return
	}
	write(journalHeader(journalVersion))
	for _, r := range s.records {
		s.copyRecord(r)
	}
}

func (s *Session) copyRecord(r record) {
	if s.copy == nil {
		return
	}
	var line bytes.Buffer
	if err := encode(&line, r); err == nil {
		s.copy(line.Bytes())
	}
}

package agent

import "agentctl/pkg/agent/session"

// A Session is a conversation that outlasts a run. The zero value is an empty
// one in memory; OpenSession gives one on disk. It serves one run at a time.
type Session session.Session

// A Profile is what a session remembers of how it was run, for its owner to
// use again. The Agent does not read it.
type Profile = session.Profile

// OpenSession opens the journal at path, or creates it, and locks it until
// Close. A failure is an *Error with CodeUsage, and leaves the file as it was.
func OpenSession(path string) (*Session, error) {
	opened, err := session.Open(path)
	if err != nil {
		return nil, Errorf(CodeUsage, "%w", err)
	}
	return (*Session)(opened), nil
}

// inner returns s as its underlying type, with the methods that only a run may call.
func (s *Session) inner() *session.Session { return (*session.Session)(s) }

// Profile returns the profile that was set last.
func (s *Session) Profile() Profile { return s.inner().Profile() }

// SetProfile stores profile, if it is new.
func (s *Session) SetProfile(profile Profile) error {
	if err := s.inner().SetProfile(profile); err != nil {
		return classify(err)
	}
	return nil
}

// Fork returns a session in memory that goes on from where s is now.
func (s *Session) Fork() *Session { return (*Session)(s.inner().Fork()) }

// IsEmpty reports whether the next task will be the first of the conversation. A
// task that the provider would not take is forgotten.
func (s *Session) IsEmpty() bool { return s.inner().IsEmpty() }

// Size returns roughly how many bytes the conversation takes in memory.
func (s *Session) Size() (bytes int) { return s.inner().Size() }

// Close releases the session's file, if it has one.
func (s *Session) Close() error { return s.inner().Close() }

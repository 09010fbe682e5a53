package warden

import (
	"net/netip"
	"sync"

	"golang.org/x/sys/unix"
)

// A supervisor stands in for what a system lacks: namespaces, or the rights of a
// newer Landlock. Seccomp hands it some of the commands' calls, and it makes them
// itself, on its own descriptors and from its own copy of the arguments. Nothing that
// a command changes meanwhile can lead it astray.
type supervisor struct {
	confinement
	// Commands start from this thread, and so can signal and connect to one another.
	commands confinedThread
	// The deputy has the commands' rights to files and no privilege, but is not supervised.
	deputy    confinedThread
	reachable []netip.AddrPort // besides the commands' own listeners
	held      heldSockets
	pathCalls map[uint32]pathCall

	judging       sync.Mutex      // one call is judged at a time
	listening     map[uint64]bool // the inodes of the commands' own listeners
	attachSockets map[string]bool // the paths of those that we made for Java
}

func (s *supervisor) supervise(notifications int) {
	s.listening, s.attachSockets = map[uint64]bool{}, map[string]bool{}
	s.pathCalls = pathCalls()
	// From Linux 6.6 this hands the processor straight over, which is much faster.
	_ = unix.IoctlSetInt(notifications, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	go func() {
		for {
			if c, err := receiveCall(notifications); err == nil { // else its caller has gone
				c.answer(s.handle(c))
			}
		}
	}()
}

func (s *supervisor) handle(c call) error {
	s.judging.Lock()
	defer s.judging.Unlock()
	switch c.number {
	case unix.SYS_SOCKET:
		return s.socket(c)
	case unix.SYS_BIND:
		return s.bind(c)
	case unix.SYS_LISTEN:
		return s.listen(c)
	case unix.SYS_CONNECT:
		return s.connect(c)
	case unix.SYS_TRUNCATE:
		return s.truncate(c)
	}
	return s.handlePath(c, s.pathCalls[c.number])
}

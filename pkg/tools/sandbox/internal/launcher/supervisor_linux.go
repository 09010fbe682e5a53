package launcher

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
	// The worker makes calls for the commands. It has their rights to files and no
	// privilege, but its own calls are not intercepted.
	worker    confinedThread
	reachable []netip.AddrPort // what commands may connect to, besides their own listeners
	held      heldSockets
	pathCalls map[uint32]pathCall

	judging       sync.Mutex      // one call is judged at a time
	listening     map[uint64]bool // the inodes of the commands' own listeners
	attachSockets map[string]bool // the paths of the sockets that we made for Java
}

// supervise answers intercepted calls for as long as the launcher lives.
func (s *supervisor) supervise(notifications int) {
	s.listening = map[uint64]bool{}
	s.attachSockets = map[string]bool{}
	s.pathCalls = pathCalls()
	// From Linux 6.6 this hands the processor straight over, which is much faster.
	_ = unix.IoctlSetInt(notifications, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	go func() {
		for {
			c, err := receiveCall(notifications)
			if err != nil {
				continue // the caller has gone
			}
			c.answer(s.handle(c))
		}
	}()
}

// handle returns the call's result: nil, an errno, errToKernel or errAnswered.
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

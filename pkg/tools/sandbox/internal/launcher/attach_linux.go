package launcher

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// To attach to a JVM, as Mockito does to its own, a tool connects to a socket
// that must be in /tmp. The JVM binds it under a draft name, and renames it. Without mounts
// /tmp is the host's, where a right to rename would be one to delete any file, so the
// supervisor makes that one socket.
const draftSuffix = ".tmp"

func isAttachDraft(c call, path string) bool {
	const prefix = "/tmp/.java_pid"
	return strings.HasPrefix(path, prefix) && path == fmt.Sprint(prefix, c.process(), draftSuffix)
}

// bindAttachSocket swaps the caller's socket for a new one, since we may have no copy of it.
func (s *supervisor) bindAttachSocket(c call, address sockaddr) error {
	maker := s.worker
	if s.guardsUnix() { // Landlock knows a socket by who made it
		maker = s.commands
	}
	var fd int
	err := maker.do(func() (err error) {
		fd, err = unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := address.bind(fd); err != nil {
		return err
	}
	s.attachSockets[address.unixName()] = true
	return c.replace(c.integer(0), fd)
}

func (s *supervisor) publishAttachSocket(draft, path string) error {
	if path+draftSuffix != draft {
		return errToKernel
	}
	var flags uint = unix.RENAME_NOREPLACE
	if s.attachSockets[path] {
		flags = 0
	}
	if err := unix.Renameat2(unix.AT_FDCWD, draft, unix.AT_FDCWD, path, flags); err != nil {
		return err
	}
	delete(s.attachSockets, draft)
	s.attachSockets[path] = true
	return nil
}

func (s *supervisor) removeAttachSocket(path string) error {
	delete(s.attachSockets, path)
	return unix.Unlink(path)
}

// removeAttachSockets removes the sockets that killed JVMs have left.
func (s *supervisor) removeAttachSockets() {
	s.judging.Lock()
	defer s.judging.Unlock()
	for path := range s.attachSockets {
		_ = s.removeAttachSocket(path) // there is nobody to tell
	}
}

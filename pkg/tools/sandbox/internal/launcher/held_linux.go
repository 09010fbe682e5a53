package launcher

import (
	"fmt"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// heldSockets are copies of the commands' sockets, for a system that refuses
// pidfd_getfd. The supervisor then makes each socket for the command that asks, and
// keeps a copy until the socket is connected, listens or is closed. A copy that was
// kept for longer would keep the other end from seeing a close.
type heldSockets struct {
	mu      sync.Mutex
	byInode map[uint64]heldSocket
}

type heldSocket struct {
	fd     int
	theirs string // the command's descriptor, in /proc
}

// add keeps fd, and closes it when the socket is released.
func (h *heldSockets) add(fd int, theirs string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byInode == nil {
		h.byInode = map[uint64]heldSocket{}
	}
	h.byInode[socketInode(ownDescriptor(fd))] = heldSocket{fd, theirs}
}

// copyOf returns a new descriptor for a held socket. One that is no longer held is in use
// already, which gives EISCONN.
func (h *heldSockets) copyOf(inode uint64) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	socket, isHeld := h.byInode[inode]
	if !isHeld {
		return -1, unix.EISCONN
	}
	return unix.FcntlInt(uintptr(socket.fd), unix.F_DUPFD_CLOEXEC, 0)
}

func (h *heldSockets) release(inode uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if socket, isHeld := h.byInode[inode]; isHeld {
		unix.Close(socket.fd)
		delete(h.byInode, inode)
	}
}

// releaseClosed drops the copies of sockets that their commands have closed. That frees
// the port of one that was bound only to find a free port.
func (h *heldSockets) releaseClosed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for inode, socket := range h.byInode {
		if socketInode(socket.theirs) != inode {
			unix.Close(socket.fd)
			delete(h.byInode, inode)
		}
	}
}

// copySocket returns a copy of the socket that is the call's first argument.
func (s *supervisor) copySocket(c call) (int, error) {
	if !s.canCopyFDs {
		inode := c.socketInode()
		if inode == 0 {
			return -1, unix.ENOTSOCK
		}
		return s.held.copyOf(inode)
	}
	fd, err := copyDescriptor(c.process(), c.integer(0))
	if err == nil && !c.isWaiting() {
		unix.Close(fd)
		return -1, unix.ESRCH
	}
	return fd, err
}

func copyDescriptor(pid, theirs int) (int, error) {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	return unix.PidfdGetfd(process, theirs, 0)
}

// socketInode returns the inode of the call's first argument, or 0 if it is no socket.
func (c call) socketInode() uint64 {
	inode := socketInode(c.proc("fd/" + strconv.Itoa(c.integer(0))))
	if !c.isWaiting() {
		return 0
	}
	return inode
}

// socketInode returns the inode of a descriptor in /proc, or 0 if it is no socket.
func socketInode(descriptor string) (inode uint64) {
	target, _ := os.Readlink(descriptor)
	_, _ = fmt.Sscanf(target, "socket:[%d]", &inode)
	return inode
}

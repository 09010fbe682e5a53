package launcher

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// socket makes a socket for a command. The worker does it, so that it has no privilege.
func (s *supervisor) socket(c call) error {
	s.held.releaseClosed()
	family, kind, protocol := c.integer(0), c.integer(1), c.integer(2)
	keepsOnLoopback := s.Network == Supervised && (family == unix.AF_INET || family == unix.AF_INET6)
	if keepsOnLoopback && !isTCPOrUDP(kind, protocol) {
		return unix.EPROTONOSUPPORT
	}
	var fd int
	err := s.worker.do(func() (err error) {
		fd, err = unix.Socket(family, kind|unix.SOCK_CLOEXEC, protocol)
		return err
	})
	if err != nil {
		return err
	}
	if keepsOnLoopback {
		err = keepOnLoopback(fd)
	}
	process := c.process() // read while the caller still waits
	var theirs int
	if err == nil {
		theirs, err = c.answerWith(fd, kind)
	}
	if err != nil {
		unix.Close(fd)
		return err
	}
	if s.canCopyFDs {
		unix.Close(fd)
	} else {
		s.held.add(fd, fmt.Sprintf("/proc/%d/fd/%d", process, theirs))
	}
	return errAnswered
}

// bind makes the call itself for TCP, and for every socket where Landlock cannot refuse
// TCP, since a command could swap another kind of socket in.
func (s *supervisor) bind(c call) error {
	s.held.releaseClosed()
	address, err := c.address()
	if err == nil && isAttachDraft(c, address.unixName()) && !s.isWritable(address.unixName()) {
		return s.bindAttachSocket(c, address)
	}
	if s.Network != Supervised {
		return errToKernel
	}
	var fd int
	if err == nil {
		fd, err = s.copySocket(c)
	}
	if err == nil {
		defer unix.Close(fd)
	}
	switch {
	case err == nil && isTCP(fd):
		return s.bindTCP(fd, address)
	case s.guardsTCP():
		return errToKernel
	case errors.Is(err, unix.EISCONN):
		return unix.EINVAL // as for any socket that has an address
	case err != nil:
		return err
	}
	return s.bindAsCaller(c, fd, address)
}

// bindAsCaller leaves a Unix socket's path for the worker's Landlock to judge.
func (s *supervisor) bindAsCaller(c call, fd int, address sockaddr) error {
	folder := "."
	if name := address.unixName(); strings.HasPrefix(name, "/proc/self/") { // which for the worker is the launcher
		folder = filepath.Dir(name)
		address = unixAddress(filepath.Base(name))
	}
	dir, err := unix.Open(c.resolve(folder), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	mode := 0o777 &^ c.umask()
	return s.worker.do(func() error {
		if socketOption(fd, unix.SO_DOMAIN) == unix.AF_UNIX {
			if err := unix.Fchmod(fd, mode); err != nil { // which its file will take
				return err
			}
		}
		// This changes the whole launcher's working folder. It uses no other relative path.
		if err := unix.Fchdir(dir); err != nil {
			return err
		}
		return errors.Join(address.bind(fd), unix.Chdir("/"))
	})
}

// listen only takes note of the socket as one that commands may connect to.
func (s *supervisor) listen(c call) error {
	s.held.releaseClosed()
	if inode := c.socketInode(); inode != 0 {
		s.listening[inode] = true
		s.held.release(inode)
	}
	return errToKernel
}

// connect is left to the kernel only where Landlock guards every kind of socket, since
// a command could put another kind in the place of the one that we saw.
func (s *supervisor) connect(c call) error {
	s.held.releaseClosed()
	fd, err := s.copySocket(c)
	if err != nil && s.guardsUnix() {
		return errToKernel
	}
	if err != nil {
		return err
	}
	connect, err := s.judgeConnect(c, fd)
	if err != nil {
		unix.Close(fd)
		return err
	}
	go s.finishConnect(c, fd, connect) // which may wait for another command
	return errAnswered
}

// judgeConnect returns the function that connects fd, or the error that refuses the call.
func (s *supervisor) judgeConnect(c call, fd int) (connect func() error, err error) {
	isJudgedTCP := s.Network == Supervised && isTCP(fd)
	if s.guardsUnix() && !isJudgedTCP {
		return nil, errToKernel
	}
	address, err := c.address()
	if err != nil {
		return nil, err
	}
	asAsked := func() error { return address.connect(fd) }
	switch family := socketOption(fd, unix.SO_DOMAIN); {
	case isJudgedTCP:
		return s.judgeTCP(fd, address)
	case isInternet(fd):
		return asAsked, nil
	case family == unix.AF_UNIX:
		return s.judgeUnix(c, fd, address)
	case family == unix.AF_NETLINK: // to which privileges matter
		return func() error { return s.worker.do(asAsked) }, nil
	}
	return nil, unix.ENOTSOCK
}

// finishConnect connects, answers the call and closes fd. It also releases the held copy
// of a socket that cannot be connected again.
func (s *supervisor) finishConnect(c call, fd int, connect func() error) {
	err := connect()
	if errors.Is(err, unix.EINPROGRESS) && !s.canCopyFDs {
		c.answer(err)
		err = errAnswered
		awaitWritable(fd)
	}
	canConnectAgain := socketOption(fd, unix.SO_TYPE) == unix.SOCK_DGRAM
	_, peerErr := unix.Getpeername(fd)
	if peerErr == nil && !canConnectAgain {
		s.held.release(socketInode(ownDescriptor(fd)))
	}
	unix.Close(fd)
	c.answer(err)
}

func awaitWritable(fd int) {
	for {
		if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func isInternet(fd int) bool {
	family := socketOption(fd, unix.SO_DOMAIN)
	return family == unix.AF_INET || family == unix.AF_INET6
}

func isTCP(fd int) bool { return isInternet(fd) && socketOption(fd, unix.SO_TYPE) == unix.SOCK_STREAM }

// socketOption returns 0 for what is no socket.
func socketOption(fd, option int) int {
	value, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, option)
	return value
}

package launcher

import (
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

func isTCPOrUDP(kind, protocol int) bool {
	switch kind &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK) {
	case unix.SOCK_STREAM:
		return protocol == 0 || protocol == unix.IPPROTO_TCP
	case unix.SOCK_DGRAM:
		return protocol == 0 || protocol == unix.IPPROTO_UDP
	}
	return false
}

// keepOnLoopback stands in for a network namespace, as does the rest of this file.
func keepOnLoopback(fd int) error {
	if isTCP(fd) {
		return unix.BindToDevice(fd, "lo") // which takes a privilege to undo
	}
	return silence(fd)
}

// silence keeps a UDP socket from ever sending or receiving, since each datagram
// can have an address that we do not see. Java needs one to list interfaces, and
// Gradle to start.
func silence(fd int) error {
	_ = unix.Shutdown(fd, unix.SHUT_WR) // this fails with ENOTCONN, but takes effect
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET}}
	if err := unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll); err != nil {
		return err
	}
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_LOCK_FILTER, 1)
}

func (s *supervisor) bindTCP(fd int, raw sockaddr) error {
	address, err := raw.internet()
	if err != nil {
		return err
	}
	if err := s.mayBind(address); err != nil {
		return err
	}
	return raw.bind(fd)
}

func (s *supervisor) mayBind(address netip.AddrPort) error {
	const firstUnprivileged = 1024
	switch port := address.Port(); {
	case !isLocal(address):
		return unix.EADDRNOTAVAIL
	case port == 0:
		return nil
	case port < firstUnprivileged:
		return unix.EACCES
	}
	// With SO_REUSEPORT it could take the connections of another's server.
	if _, others := s.listeners(address.Port()); others {
		return unix.EADDRINUSE
	}
	return nil
}

func (s *supervisor) judgeTCP(fd int, raw sockaddr) (connect func() error, err error) {
	address, err := raw.internet()
	if err != nil {
		return nil, err
	}
	if err := s.mayConnect(address); err != nil {
		return nil, err
	}
	return func() error { return connectOnLoopback(fd, raw) }, nil
}

func (s *supervisor) mayConnect(address netip.AddrPort) error {
	if !isLocal(address) {
		return unix.ENETUNREACH
	}
	if slices.Contains(s.reachable, netip.AddrPortFrom(address.Addr().Unmap(), address.Port())) {
		return nil
	}
	if own, others := s.listeners(address.Port()); !own || others {
		return unix.ECONNREFUSED
	}
	return nil
}

// listeners reports whether commands listen on port, and whether anything else may.
func (s *supervisor) listeners(port uint16) (own, others bool) {
	inodes, err := ListenersOn(port)
	for _, inode := range inodes {
		if s.listening[inode] {
			own = true
		} else {
			others = true
		}
	}
	return own, others || err != nil
}

func isLocal(address netip.AddrPort) bool {
	ip := address.Addr().Unmap()
	return ip.IsLoopback() || ip.IsUnspecified()
}

// connectOnLoopback repeats a connect that is in progress, by when the connection is
// usually made. If the command repeated it, Landlock might refuse.
func connectOnLoopback(fd int, address sockaddr) error {
	err := address.connect(fd)
	if !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	err = address.connect(fd)
	if errors.Is(err, unix.EALREADY) {
		return unix.EINPROGRESS
	}
	return err
}

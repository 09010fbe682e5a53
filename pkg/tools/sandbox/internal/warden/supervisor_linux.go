package warden

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A supervisor stands in for a network namespace. It makes each TCP socket for
// the command that asks, tied to the loopback device, and keeps it until it is
// connected or listens. Landlock lets no command bind or connect, so the supervisor
// does both, on its own descriptor and from its own copy of the address. Nothing
// that a command changes meanwhile can lead it astray.
type supervisor struct {
	notifications int
	reachable     []netip.AddrPort      // besides the commands' own listeners
	held          map[uint64]heldSocket // by inode
	bound         map[uint64]bool       // the inodes of the commands' own listeners
}

type heldSocket struct {
	fd     int
	theirs string // the command's descriptor, in /proc
}

// A call is struct seccomp_notif.
type call struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      [12]byte
	args   [6]uint64
}

func supervise(p *Plan, notifications int, reachable []netip.AddrPort) error {
	if p.Landlock < landlockTCP {
		return errors.New("namespaces are refused, and before Linux 6.7 Landlock cannot guard connections")
	}
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(scope) > 0 && scope[0] >= '2' {
		return errors.New("namespaces are refused, and kernel.yama.ptrace_scope hides where a command connects to")
	}
	if _, err := ListenersOn(0); err != nil {
		return fmt.Errorf("namespaces are refused, and listeners cannot be told apart: %w", err)
	}
	s := &supervisor{notifications, reachable, map[uint64]heldSocket{}, map[uint64]bool{}}
	go func() {
		for {
			var c call
			if _, err := s.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c)); err == nil { // else its caller has gone
				s.handle(c)
			}
		}
	}()
	return nil
}

func (s *supervisor) handle(c call) {
	s.releaseClosed()
	if c.number == unix.SYS_SOCKET {
		if err := s.socket(c); err != nil {
			s.respond(c, err, 0)
		}
		return
	}
	inode := socketInode(fmt.Sprintf("/proc/%d/fd/%d", c.thread, int32(c.args[0])))
	socket, isHeld := s.held[inode]
	if !isHeld { // such as a Unix socket, which is Landlock's to judge
		s.respond(c, nil, unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE)
		return
	}
	finish := func(err error) {
		unix.Close(socket.fd)
		s.respond(c, err, 0)
	}
	if c.number == unix.SYS_LISTEN {
		delete(s.held, inode)
		s.bound[inode] = true
		finish(unix.Listen(socket.fd, int(int32(c.args[1]))))
		return
	}
	address, err := c.address()
	switch {
	case err != nil:
	case c.number == unix.SYS_BIND:
		if err = s.mayBind(address); err == nil {
			s.bound[inode] = true
			err = unix.Bind(socket.fd, socketAddress(address))
		}
	default:
		if err = s.mayConnect(address); err == nil {
			delete(s.held, inode)
			go func() { finish(connect(socket.fd, socketAddress(address))) }()
			return
		}
	}
	s.respond(c, err, 0)
}

func (s *supervisor) socket(c call) error {
	family, kind, protocol := int(int32(c.args[0])), int(int32(c.args[1])), int32(c.args[2])
	bare := kind &^ (unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK)
	isTCP := bare == unix.SOCK_STREAM && (protocol == 0 || protocol == unix.IPPROTO_TCP)
	isUDP := bare == unix.SOCK_DGRAM && (protocol == 0 || protocol == unix.IPPROTO_UDP)
	if !isTCP && !isUDP {
		return unix.EPROTONOSUPPORT
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	process := processOf(c.thread)
	gift := struct { // seccomp_notif_addfd
		id                        uint64
		flags, source, _, fdFlags uint32
	}{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), fdFlags: uint32(kind & unix.SOCK_CLOEXEC)}
	var theirs int
	if isTCP {
		err = unix.BindToDevice(fd, "lo") // which takes a privilege to undo
	} else {
		err = silence(fd)
	}
	if err == nil {
		theirs, err = s.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&gift))
	}
	if err != nil || isUDP {
		unix.Close(fd)
		return err
	}
	s.held[socketInode(fmt.Sprint("/proc/self/fd/", fd))] = heldSocket{fd, fmt.Sprintf("/proc/%s/fd/%d", process, theirs)}
	return nil
}

// silence keeps a UDP socket from ever sending or receiving, since each datagram
// can have an address that we do not see. Java needs one to list interfaces, and
// Gradle to start.
func silence(fd int) error {
	_ = unix.Shutdown(fd, unix.SHUT_WR) // it says that fd is not connected, and takes effect
	dropAll := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET}}
	return cmp.Or(
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &dropAll),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_LOCK_FILTER, 1))
}

// releaseClosed frees the port of a socket that was bound only to find a free one.
func (s *supervisor) releaseClosed() {
	for inode, socket := range s.held {
		if socketInode(socket.theirs) != inode {
			unix.Close(socket.fd)
			delete(s.held, inode)
		}
	}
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
		own, others = own || s.bound[inode], others || !s.bound[inode]
	}
	return own, others || err != nil
}

func isLocal(address netip.AddrPort) bool {
	ip := address.Addr().Unmap()
	return ip.IsLoopback() || ip.IsUnspecified()
}

// connect asks a second time, by when a connection on loopback is usually made.
// A command that asked again itself would be refused by Landlock.
func connect(fd int, address unix.Sockaddr) error {
	err := unix.Connect(fd, address)
	if err == unix.EINPROGRESS {
		if err = unix.Connect(fd, address); err == unix.EALREADY {
			return unix.EINPROGRESS
		}
	}
	return err
}

// address reads the struct sockaddr of a bind or connect.
func (c call) address() (netip.AddrPort, error) {
	raw := make([]byte, min(uint32(c.args[2]), unix.SizeofSockaddrInet6))
	if len(raw) < unix.SizeofSockaddrInet4 {
		return netip.AddrPort{}, unix.EINVAL
	}
	ours := unix.Iovec{Base: &raw[0]}
	ours.SetLen(len(raw))
	if _, err := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{ours}, []unix.RemoteIovec{{Base: uintptr(c.args[1]), Len: len(raw)}}, 0); err != nil {
		return netip.AddrPort{}, err
	}
	switch family, port := binary.NativeEndian.Uint16(raw), binary.BigEndian.Uint16(raw[2:]); {
	case family == unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port), nil
	case family == unix.AF_INET6 && len(raw) >= 24:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])), port), nil
	}
	return netip.AddrPort{}, unix.EAFNOSUPPORT
}

func socketAddress(address netip.AddrPort) unix.Sockaddr {
	if address.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	return &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
}

func (s *supervisor) respond(c call, err error, flags uint32) {
	errno, _ := errors.AsType[unix.Errno](err)
	response := struct { // seccomp_notif_resp
		id, _ uint64
		errno int32
		flags uint32
	}{id: c.id, errno: -int32(errno), flags: flags}
	_, _ = s.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // its caller may have been killed
}

func (s *supervisor) ioctl(request uintptr, argument unsafe.Pointer) (int, error) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(s.notifications), request, uintptr(argument))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

// socketInode returns that of a descriptor in /proc, or 0 if it is no socket.
func socketInode(descriptor string) (inode uint64) {
	target, _ := os.Readlink(descriptor)
	_, _ = fmt.Sscanf(target, "socket:[%d]", &inode)
	return inode
}

// processOf returns the number of a thread's process, which outlives the thread.
func processOf(thread uint32) string {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(int(thread)) + "/status")
	_, rest, _ := strings.Cut(string(status), "\nTgid:\t")
	process, _, _ := strings.Cut(rest, "\n")
	return process
}

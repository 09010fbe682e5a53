package launcher

import (
	"encoding/binary"
	"net/netip"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A sockaddr is our own copy of the address in a bind or connect.
type sockaddr []byte

const (
	familySize   = 2
	sockaddrSize = 128 // at most
)

func (c call) address() (sockaddr, error) {
	size := c.integer(2)
	if size < familySize || size > sockaddrSize {
		return nil, unix.EINVAL
	}
	address, err := c.memory(1, size)
	if err == nil && len(address) < size {
		return nil, unix.EFAULT
	}
	return address, err
}

func (a sockaddr) family() uint16 { return binary.NativeEndian.Uint16(a) }

func (a sockaddr) internet() (netip.AddrPort, error) {
	if len(a) < unix.SizeofSockaddrInet4 {
		return netip.AddrPort{}, unix.EINVAL
	}
	switch port := binary.BigEndian.Uint16(a[familySize:]); {
	case a.family() == unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(a[4:])), port), nil
	case a.family() == unix.AF_INET6 && len(a) >= 24:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(a[8:])), port), nil
	}
	return netip.AddrPort{}, unix.EAFNOSUPPORT
}

// unixName returns a Unix socket's path, or its abstract name with the zero byte that
// starts it, or else "".
func (a sockaddr) unixName() string {
	name := string(a[familySize:])
	if a.family() != unix.AF_UNIX {
		return ""
	}
	if isAbstract(name) {
		return name
	}
	path, _, _ := strings.Cut(name, "\x00")
	return path
}

func isAbstract(name string) bool { return strings.HasPrefix(name, "\x00") }

func unixAddress(path string) sockaddr {
	return append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), path...)
}

func (a sockaddr) bind(fd int) error { return a.pass(unix.SYS_BIND, fd) }

func (a sockaddr) connect(fd int) error { return a.pass(unix.SYS_CONNECT, fd) }

func (a sockaddr) pass(number uintptr, fd int) error {
	if _, _, errno := unix.Syscall(number, uintptr(fd), uintptr(unsafe.Pointer(&a[0])), uintptr(len(a))); errno != 0 {
		return errno
	}
	return nil
}

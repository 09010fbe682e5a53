package warden

import (
	"encoding/binary"
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// ListenersOn returns the inodes of the TCP sockets that listen on port, at any
// address. It asks the kernel as sock_diag(7) describes.
func ListenersOn(port uint16) (inodes []uint64, err error) {
	diag, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(diag)
	const listening, portAt, inodeAt = 10, 4, 68 // a TCP state, and offsets in struct inet_diag_msg
	buffer := make([]byte, 32<<10)
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		query := struct {
			unix.NlMsghdr
			Family, Protocol uint8
			_                [2]byte
			States           uint32
			_                [48]byte // any socket
		}{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << listening}
		query.NlMsghdr = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
		encoded, _ := binary.Append(nil, binary.NativeEndian, query) // its size is fixed
		if _, err := unix.Write(diag, encoded); err != nil {
			return nil, err
		}
		for done := false; !done; {
			n, err := unix.Read(diag, buffer)
			if err != nil {
				return nil, err
			}
			messages, err := syscall.ParseNetlinkMessage(buffer[:n])
			if err != nil {
				return nil, err
			}
			for _, m := range messages {
				switch {
				case m.Header.Type == unix.NLMSG_DONE && binary.NativeEndian.Uint32(m.Data) == 0:
					done = true
				case m.Header.Type != unix.SOCK_DIAG_BY_FAMILY:
					return nil, errors.New("the kernel does not list its listeners")
				case binary.BigEndian.Uint16(m.Data[portAt:]) == port:
					inodes = append(inodes, uint64(binary.NativeEndian.Uint32(m.Data[inodeAt:])))
				}
			}
		}
	}
	return inodes, nil
}

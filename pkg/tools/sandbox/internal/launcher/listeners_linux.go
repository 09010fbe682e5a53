package launcher

import (
	"encoding/binary"
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// The functions in this file list the kernel's sockets, as sock_diag(7) describes. These
// are the states that they ask for.
const (
	listeningState = 1 << 10
	closedState    = 1 << 7 // as a socket is between bind and listen
)

// ListenersOn returns the inodes of the TCP sockets that listen on port, at any address.
func ListenersOn(port uint16) (inodes []uint64, err error) {
	const portAt, inodeAt = 4, 68 // in struct inet_diag_msg
	for _, family := range []uint8{unix.AF_INET, unix.AF_INET6} {
		request := struct { // inet_diag_req_v2
			Family, Protocol uint8
			_                [2]byte
			States           uint32
			_                [48]byte // any socket
		}{Family: family, Protocol: unix.IPPROTO_TCP, States: listeningState}
		err := listSockets(request, func(message []byte) {
			if binary.BigEndian.Uint16(message[portAt:]) == port {
				inodes = append(inodes, uint64(binary.NativeEndian.Uint32(message[inodeAt:])))
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return inodes, nil
}

type unixSocket struct {
	inode uint64
	name  string
	file  fileID // if its name is a path
}

type fileID struct{ inode, device uint32 }

// unixListeners returns the Unix sockets that listen, or could begin to.
func unixListeners() (sockets []unixSocket, err error) {
	const (
		nameAttribute, fileAttribute = 0, 1
		inodeAt, attributesAt        = 4, 16 // in struct unix_diag_msg
	)
	request := struct { // unix_diag_req
		Family          uint8
		_               [3]byte
		States, _, Show uint32
		_               [8]byte
	}{Family: unix.AF_UNIX, States: listeningState | closedState, Show: 1<<nameAttribute | 1<<fileAttribute}
	err = listSockets(request, func(message []byte) {
		socket := unixSocket{inode: uint64(binary.NativeEndian.Uint32(message[inodeAt:]))}
		for rest := message[attributesAt:]; len(rest) >= unix.SizeofNlAttr; {
			size := int(binary.NativeEndian.Uint16(rest))
			kind := binary.NativeEndian.Uint16(rest[2:])
			switch value := rest[unix.SizeofNlAttr:size]; kind {
			case nameAttribute:
				socket.name = string(value)
			case fileAttribute:
				socket.file = fileID{inode: binary.NativeEndian.Uint32(value), device: binary.NativeEndian.Uint32(value[4:])}
			}
			padded := (size + unix.NLA_ALIGNTO - 1) &^ (unix.NLA_ALIGNTO - 1)
			rest = rest[min(padded, len(rest)):]
		}
		sockets = append(sockets, socket)
	})
	return sockets, err
}

// listSockets calls each with the kernel's message about every socket that request asks for.
func listSockets(request any, each func(message []byte)) error {
	diag, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return err
	}
	defer unix.Close(diag)
	header := unix.NlMsghdr{
		Len:   uint32(unix.SizeofNlMsghdr + binary.Size(request)),
		Type:  unix.SOCK_DIAG_BY_FAMILY,
		Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP,
	}
	encoded, _ := binary.Append(nil, binary.NativeEndian, header) // their sizes are fixed
	encoded, _ = binary.Append(encoded, binary.NativeEndian, request)
	if _, err := unix.Write(diag, encoded); err != nil {
		return err
	}
	buffer := make([]byte, 32<<10)
	for {
		n, err := unix.Read(diag, buffer)
		if err != nil {
			return err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return err
		}
		for _, m := range messages {
			if m.Header.Type == unix.NLMSG_DONE && binary.NativeEndian.Uint32(m.Data) == 0 {
				return nil
			}
			if m.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
				return errors.New("the kernel does not list its listeners")
			}
			each(m.Data)
		}
	}
}

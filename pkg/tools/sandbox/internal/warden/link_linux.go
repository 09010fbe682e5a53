package warden

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A request asks the warden to start a command, or else to open a file. It comes
// with a link for the replies, and then the command's three streams.
type request struct {
	Path, Dir []byte
	Args, Env exact
	Refused   exact // folders in which the file must not lie
}

// exact strings cross a link unchanged, though they are not UTF-8.
type exact []string

func (e exact) MarshalJSON() ([]byte, error) {
	all := make([][]byte, len(e))
	for i, text := range e {
		all[i] = []byte(text)
	}
	return json.Marshal(all)
}

func (e *exact) UnmarshalJSON(encoded []byte) error {
	var all [][]byte
	err := json.Unmarshal(encoded, &all)
	for _, text := range all {
		*e = append(*e, string(text))
	}
	return err
}

// A reply answers a Plan or a request. A command gets three: when it has started,
// when it has exited, and, once the owner stops writing, when its descendants are gone.
type reply struct {
	Failure   *failure
	Code      int
	Leftovers bool
	Abilities Abilities
}

// A failure is an error that has crossed a link.
type failure struct {
	Text  string
	Errno syscall.Errno
}

func failed(err error) reply {
	if err == nil {
		return reply{}
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return reply{Failure: &failure{err.Error(), errno}}
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Unwrap() error { return f.Errno }

// A link carries messages and descriptors between a warden and its owner.
type link struct{ *net.UnixConn }

// newLink returns one end, and the other as a file to hand over.
func newLink() (link, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return link{}, nil, err
	}
	near, err := linkOf(pair[0])
	if err != nil {
		unix.Close(pair[1])
		return link{}, nil, err
	}
	return near, os.NewFile(uintptr(pair[1]), "link"), nil
}

// linkOf takes fd over.
func linkOf(fd int) (link, error) {
	file := os.NewFile(uintptr(fd), "link")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return link{}, err
	}
	return link{conn.(*net.UnixConn)}, nil
}

const (
	headerSize     = 4
	maxDescriptors = 253 // in one message, by the kernel's rule
)

func (l link) send(message any, fds ...int) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	if _, _, err := l.WriteMsgUnix(binary.BigEndian.AppendUint32(nil, uint32(len(body))), rights, nil); err != nil {
		return err
	}
	_, err = l.Write(body)
	return err
}

func (l link) receive(message any) (fds []int, err error) {
	header, rights := make([]byte, headerSize), make([]byte, unix.CmsgSpace(4*maxDescriptors))
	n, rightsSize, flags, _, err := l.ReadMsgUnix(header, rights)
	if err != nil {
		return nil, err
	}
	if controls, _ := unix.ParseSocketControlMessage(rights[:rightsSize]); len(controls) > 0 {
		fds, _ = unix.ParseUnixRights(&controls[0])
	}
	if _, err = io.ReadFull(l, header[n:]); err == nil {
		body := make([]byte, binary.BigEndian.Uint32(header))
		if _, err = io.ReadFull(l, body); err == nil {
			err = json.Unmarshal(body, message)
		}
	}
	if err == nil && flags&unix.MSG_CTRUNC != 0 {
		err = unix.EMFILE
	}
	if err != nil {
		closeAll(fds)
		return nil, err
	}
	return fds, nil
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

package launcher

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

// A request asks the launcher to start a command, or else to open a file. It comes
// with a conn for the replies, and then the command's three streams.
type request struct {
	Path, Dir []byte
	Args, Env byteStrings
	Refused   byteStrings // folders in which the file must not lie
}

// byteStrings survive JSON unchanged, even if they are not UTF-8.
type byteStrings []string

func (e byteStrings) MarshalJSON() ([]byte, error) {
	all := make([][]byte, len(e))
	for i, text := range e {
		all[i] = []byte(text)
	}
	return json.Marshal(all)
}

func (e *byteStrings) UnmarshalJSON(encoded []byte) error {
	var all [][]byte
	err := json.Unmarshal(encoded, &all)
	for _, text := range all {
		*e = append(*e, string(text))
	}
	return err
}

// A reply answers a Plan or a request. A command gets three: when it has started,
// when it has exited, and, once the client stops writing, when its descendants are gone.
type reply struct {
	Failure   *failure
	Code      int
	Leftovers bool
	Abilities Abilities
}

// A failure is an error that has crossed a conn.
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

// A conn carries messages and descriptors between a launcher and its client.
type conn struct{ *net.UnixConn }

// newConn returns one end, and the other as a file to hand over.
func newConn() (conn, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return conn{}, nil, err
	}
	near, err := connOf(pair[0])
	if err != nil {
		unix.Close(pair[1])
		return conn{}, nil, err
	}
	return near, os.NewFile(uintptr(pair[1]), "conn"), nil
}

// connOf returns fd as a conn, and closes fd.
func connOf(fd int) (conn, error) {
	file := os.NewFile(uintptr(fd), "conn")
	defer file.Close()
	socket, err := net.FileConn(file)
	if err != nil {
		return conn{}, err
	}
	return conn{socket.(*net.UnixConn)}, nil
}

const (
	headerSize     = 4
	maxDescriptors = 253 // in one message, by the kernel's rule
)

func (c conn) send(message any, fds ...int) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	if _, _, err := c.WriteMsgUnix(binary.BigEndian.AppendUint32(nil, uint32(len(body))), rights, nil); err != nil {
		return err
	}
	_, err = c.Write(body)
	return err
}

func (c conn) receive(message any) (fds []int, err error) {
	header := make([]byte, headerSize)
	rights := make([]byte, unix.CmsgSpace(4*maxDescriptors))
	n, rightsSize, flags, _, err := c.ReadMsgUnix(header, rights)
	if err != nil {
		return nil, err
	}
	if controls, _ := unix.ParseSocketControlMessage(rights[:rightsSize]); len(controls) > 0 {
		fds, _ = unix.ParseUnixRights(&controls[0])
	}
	err = c.readMessage(header, n, message)
	if err == nil && flags&unix.MSG_CTRUNC != 0 {
		err = unix.EMFILE
	}
	if err != nil {
		closeAll(fds)
		return nil, err
	}
	return fds, nil
}

// readMessage reads the rest of a header of which n bytes have come, and then the message.
func (c conn) readMessage(header []byte, n int, message any) error {
	if _, err := io.ReadFull(c, header[n:]); err != nil {
		return err
	}
	body := make([]byte, binary.BigEndian.Uint32(header))
	if _, err := io.ReadFull(c, body); err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

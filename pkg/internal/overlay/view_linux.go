package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A View is a folder with layers mounted in it. It is safe for concurrent use.
type View struct {
	holder *exec.Cmd
	top    *os.File

	mu     sync.Mutex // one request is made at a time
	socket *os.File
}

// Start mounts the layers, in order, whose targets are dir or lie in it.
func Start(dir string, layers []Layer) (*View, error) {
	if os.Geteuid() == 0 {
		if view, err := start(dir, layers, false); err == nil {
			return view, nil
		}
	}
	return start(dir, layers, true)
}

func start(dir string, layers []Layer, inUserNamespace bool) (*View, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	view := &View{socket: os.NewFile(uintptr(pair[0]), "socket")}
	far := os.NewFile(uintptr(pair[1]), "socket")

	args := []string{holderName, strconv.FormatBool(inUserNamespace), strconv.Itoa(os.Geteuid()), strconv.Itoa(os.Getegid()), dir}
	for _, l := range layers {
		args = append(args, l.Lower, l.Upper, l.Work, l.Target)
	}
	attributes := &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWNS}
	if inUserNamespace {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		// An overlay works with the powers of whoever mounted it.
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
	}
	view.holder = &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        args,
		Dir:         "/",
		Env:         []string{"GOMAXPROCS=1"},
		ExtraFiles:  []*os.File{far},
		SysProcAttr: attributes,
	}
	err = view.holder.Start()
	far.Close()
	if err != nil {
		view.socket.Close()
		return nil, err
	}
	view.top, err = view.receive()
	if err != nil {
		view.Close()
		return nil, err
	}
	return view, nil
}

// Path returns a path of the folder that only this process can use, until Close.
func (v *View) Path() string { return fmt.Sprint("/proc/self/fd/", v.top.Fd()) }

// Clone returns the folder as a mount that is in no place yet, for another namespace to attach.
func (v *View) Clone() (*os.File, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, err := v.socket.Write([]byte{0}); err != nil {
		return nil, err
	}
	return v.receive()
}

// receive returns the holder's next answer: a descriptor, or the text of an error.
func (v *View) receive() (*os.File, error) {
	text := make([]byte, 1024)
	rights := make([]byte, unix.CmsgSpace(4))
	length, rightsLength, _, _, err := unix.Recvmsg(int(v.socket.Fd()), text, rights, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return v.receive()
	} else if err != nil {
		return nil, err
	}
	if controls, _ := unix.ParseSocketControlMessage(rights[:rightsLength]); len(controls) > 0 {
		if fds, _ := unix.ParseUnixRights(&controls[0]); len(fds) > 0 {
			return os.NewFile(uintptr(fds[0]), "mount"), nil
		}
	}
	return nil, errors.New("cannot mount an overlay: " + cmp.Or(string(text[:length]), "its process has ended"))
}

// Close unmounts the layers, once nothing else has them open.
func (v *View) Close() {
	v.top.Close()
	v.socket.Close()
	_ = v.holder.Wait() // it has reported any failure
}

package launcher

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call is a system call in which a command waits for the supervisor. See seccomp_unotify(2).
type call struct {
	notification
	notifications int // the descriptor on which it arrived
}

// A notification is struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	number uint32
	_      [12]byte
	args   [6]uint64
}

var (
	// errToKernel lets the kernel make the call. A command can change its descriptors
	// and memory meanwhile, so that must be harmless whatever the arguments are.
	errToKernel = errors.New("left to the kernel")
	// errAnswered says that the call has had its answer, or will have it later.
	errAnswered = errors.New("answered")
)

func receiveCall(notifications int) (call, error) {
	c := call{notifications: notifications}
	_, err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification))
	return c, err
}

// answer ends the call with err as its result.
func (c call) answer(err error) {
	response := struct { // seccomp_notif_resp
		id, _ uint64
		errno int32
		flags uint32
	}{id: c.id}
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case errors.Is(err, errAnswered):
		return
	case errors.Is(err, errToKernel):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		response.errno = -int32(errno)
	case err != nil:
		response.errno = -int32(unix.EACCES)
	}
	_, _ = c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // its caller may have been killed
}

// An addFD is struct seccomp_notif_addfd.
type addFD struct {
	id                             uint64
	flags, source, target, fdFlags uint32
}

// answerWith ends the call with a copy of fd as its result, and returns that result.
func (c call) answerWith(fd, openFlags int) (theirs int, err error) {
	g := addFD{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), fdFlags: uint32(openFlags & unix.O_CLOEXEC)}
	return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&g))
}

// replace puts a copy of fd in the place of the caller's descriptor theirs.
func (c call) replace(theirs, fd int) error {
	g := addFD{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SETFD, source: uint32(fd), target: uint32(theirs), fdFlags: unix.O_CLOEXEC}
	_, err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&g))
	return err
}

// isWaiting reports whether the caller still waits. Ask after reading anything by its
// thread ID, since another process may have taken that ID meanwhile.
func (c call) isWaiting() bool {
	_, err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
	return err == nil
}

func (c call) ioctl(request uintptr, argument unsafe.Pointer) (int, error) {
	result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(c.notifications), request, uintptr(argument))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}

// integer returns an argument that is an int in C.
func (c call) integer(argument int) int { return int(int32(c.args[argument])) }

// memory returns up to size bytes of what an argument points to.
func (c call) memory(argument, size int) ([]byte, error) {
	content := make([]byte, size)
	ours := unix.Iovec{Base: unsafe.SliceData(content)}
	ours.SetLen(size)
	// Each piece is read whole or not at all, and the next page may be missing.
	start := uintptr(c.args[argument])
	first := min(size, os.Getpagesize()-int(start%uintptr(os.Getpagesize())))
	theirs := []unix.RemoteIovec{{Base: start, Len: first}, {Base: start + uintptr(first), Len: size - first}}
	n, err := unix.ProcessVMReadv(int(c.thread), []unix.Iovec{ours}, theirs, 0)
	if err != nil {
		return nil, err
	}
	if !c.isWaiting() {
		return nil, unix.ESRCH
	}
	return content[:n], nil
}

// path returns the string that an argument points to, or "" if it cannot be read.
func (c call) path(argument int) string {
	content, _ := c.memory(argument, unix.PathMax)
	path, _, isWhole := bytes.Cut(content, []byte{0})
	if !isWhole {
		return ""
	}
	return string(path)
}

// proc returns the path of one of the caller's files in /proc.
func (c call) proc(name string) string { return fmt.Sprintf("/proc/%d/%s", c.thread, name) }

// resolve returns a path that leads us to where path leads the caller.
func (c call) resolve(path string) string {
	if name, isOwn := strings.CutPrefix(path, "/proc/self/"); isOwn {
		return c.proc(name)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return c.proc("cwd/" + path)
}

func (c call) openWorkingDir() (int, error) {
	return unix.Open(c.proc("cwd"), unix.O_PATH|unix.O_CLOEXEC, 0)
}

// process returns the ID of the caller's process, which outlives the thread.
func (c call) process() int {
	pid, _ := strconv.Atoi(procField(c.proc("status"), "Tgid"))
	return pid
}

func (c call) umask() uint32 {
	mask, _ := strconv.ParseUint(procField(c.proc("status"), "Umask"), 8, 32)
	return uint32(mask)
}

// procField returns a value in a file of "name:\tvalue" lines, or "".
func procField(path, name string) string {
	content, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut(string(content), "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// ownDescriptor returns the path in /proc of one of our descriptors.
func ownDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

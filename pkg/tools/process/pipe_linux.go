package process

import (
	"os"

	"golang.org/x/sys/unix"
)

// newPipe returns a pipe of which we keep one end, and a child gets the other. Unlike os.Pipe,
// it keeps the child's end out of Go's poller, where that would wake a thread for nothing.
func newPipe(ours pipeEnd) (r, w *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	_ = unix.SetNonblock(ends[ours], true) // it cannot fail on a new pipe
	return os.NewFile(uintptr(ends[readEnd]), "|0"), os.NewFile(uintptr(ends[writeEnd]), "|1"), nil
}

package launcher

import (
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// A pathCall is a call that the supervisor intercepts where there are no mounts, in order
// to give commands shared memory, terminals and Java's socket. It looks only at absolute
// paths, and leaves all others to the kernel and so to Landlock.
type pathCall struct {
	verb verb
	path int // the index of the path argument; unless it is 0, argument 0 is a folder's descriptor
	next int // the index of the new path, or of an open's flags
}

type verb int

const (
	opening verb = iota
	linking
	renaming
	unlinking
)

// pathCalls returns, by their numbers, the path calls that C libraries use.
func pathCalls() map[uint32]pathCall {
	calls := map[uint32]pathCall{
		unix.SYS_OPENAT:   {opening, 1, 2},
		unix.SYS_LINKAT:   {linking, 1, 3},
		unix.SYS_UNLINKAT: {verb: unlinking, path: 1},
	}
	// Package unix does not define these on every architecture.
	const amd64Open, amd64Rename, amd64Link, amd64Unlink, arm64RenameAt = 2, 82, 86, 87, 38
	switch runtime.GOARCH {
	case "amd64":
		calls[amd64Open] = pathCall{opening, 0, 1}
		calls[amd64Link] = pathCall{linking, 0, 1}
		calls[amd64Rename] = pathCall{renaming, 0, 1}
		calls[amd64Unlink] = pathCall{verb: unlinking}
	case "arm64":
		calls[arm64RenameAt] = pathCall{renaming, 1, 3}
	}
	return calls
}

func (s *supervisor) handlePath(c call, shape pathCall) error {
	path := c.path(shape.path)
	if shared := s.sharedFile(path); shared != "" {
		return s.handleShared(c, shape, shared)
	}
	switch {
	case shape.verb == opening && filepath.Dir(path) == terminals:
		return openTerminal(c, filepath.Base(path), c.integer(shape.next))
	case shape.verb == renaming && s.attachSockets[path]:
		return s.publishAttachSocket(path, c.path(shape.next))
	case shape.verb == unlinking && s.attachSockets[path]:
		return s.removeAttachSocket(path)
	}
	return errToKernel
}

// sharedFile returns the file that stands in for one directly in /dev/shm, or "".
func (s *supervisor) sharedFile(path string) string {
	name, isShared := strings.CutPrefix(path, SharedMemory+"/")
	if !isShared || s.SharedMemory == "" || strings.Contains(name, "/") {
		return ""
	}
	return s.SharedMemory + "/" + name
}

// handleShared does what shm_open(3), sem_open(3) and their unlinks need.
func (s *supervisor) handleShared(c call, shape pathCall, path string) error {
	switch shape.verb {
	case opening:
		flags := c.integer(shape.next)
		var mode uint64
		if flags&unix.O_CREAT != 0 {
			mode = c.args[shape.next+1] & 0o777
		}
		const meaningful = unix.O_ACCMODE | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_APPEND | unix.O_NONBLOCK
		how := unix.OpenHow{Flags: uint64(flags & meaningful), Mode: mode, Resolve: unix.RESOLVE_NO_SYMLINKS}
		fd, err := s.worker.open(unix.AT_FDCWD, path, how)
		if err != nil {
			return err
		}
		return handOver(c, fd, flags)
	case linking:
		if link := s.sharedFile(c.path(shape.next)); link != "" {
			return s.worker.do(func() error { return unix.Link(path, link) })
		}
	case unlinking:
		return s.worker.do(func() error { return unix.Unlink(path) })
	}
	return errToKernel
}

// handOver answers an open with fd, and closes ours.
func handOver(c call, fd, flags int) error {
	defer unix.Close(fd)
	if _, err := c.answerWith(fd, flags); err != nil {
		return err
	}
	return errAnswered
}

// truncate opens the file for writing first, which even the oldest Landlock judges.
func (s *supervisor) truncate(c call) error {
	dir, err := c.openWorkingDir()
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	fd, err := s.worker.open(dir, c.path(0), unix.OpenHow{Flags: unix.O_WRONLY | unix.O_NONBLOCK})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return s.worker.do(func() error { return unix.Ftruncate(fd, int64(c.args[1])) })
}

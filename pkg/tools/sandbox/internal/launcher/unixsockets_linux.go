package launcher

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// judgeUnix lets commands connect only to the Unix sockets on which they listen.
func (s *supervisor) judgeUnix(c call, fd int, address sockaddr) (connect func() error, err error) {
	name := address.unixName()
	if name == "" {
		return nil, unix.EINVAL
	}
	if isAbstract(name) {
		// Sockets of different types can have the same name.
		if !s.ownsAll(func(socket unixSocket) bool { return socket.name == name }) {
			return nil, unix.ECONNREFUSED
		}
		return func() error { return address.connect(fd) }, nil
	}

	// The file that is judged is the one that is connected to, wherever its path comes to lead.
	file, err := unix.Open(c.resolve(name), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := s.mayConnectTo(file); err != nil {
		unix.Close(file)
		return nil, err
	}
	return func() error {
		defer unix.Close(file)
		return unixAddress(ownDescriptor(file)).connect(fd)
	}, nil
}

func (s *supervisor) mayConnectTo(file int) error {
	// The volumes of one btrfs repeat each other's inode numbers, so the place counts too.
	path, err := os.Readlink(ownDescriptor(file))
	if err != nil {
		return err
	}
	if !s.isWritable(path) && !s.attachSockets[path] {
		return unix.EACCES
	}
	id, err := identify(file)
	if err != nil {
		return err
	}
	if !s.ownsAll(func(socket unixSocket) bool { return socket.file == id }) {
		return unix.ECONNREFUSED // by this error programs know a stale socket
	}
	return nil
}

// ownsAll reports whether some listeners match, and all of them are the commands'.
func (s *supervisor) ownsAll(matches func(unixSocket) bool) bool {
	listeners, err := unixListeners()
	listeners = slices.DeleteFunc(listeners, func(socket unixSocket) bool { return !matches(socket) })
	hasOthers := slices.ContainsFunc(listeners, func(socket unixSocket) bool { return !s.listening[socket.inode] })
	return err == nil && len(listeners) > 0 && !hasOthers
}

// isWritable reports whether path lies where commands can make files.
func (p *Plan) isWritable(path string) bool {
	isWritableAbove := func(m Mount) bool { return m.Writable && Holds(m.Target, path) }
	return InsideAny(path, p.Write) || slices.ContainsFunc(p.Mounts, isWritableAbove)
}

// identify takes the device from the file's mount, as the kernel's list of sockets
// does. On overlays and btrfs, stat tells of another.
func identify(file int) (fileID, error) {
	var stat unix.Statx_t
	if err := unix.Statx(file, "", unix.AT_EMPTY_PATH, unix.STATX_INO|unix.STATX_MNT_ID, &stat); err != nil {
		return fileID{}, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return fileID{}, err
	}
	_, line, _ := strings.Cut("\n"+string(mounts), fmt.Sprintf("\n%d ", stat.Mnt_id))
	var parent, major, minor uint32
	if _, err := fmt.Sscanf(line, "%d %d:%d", &parent, &major, &minor); err != nil {
		return fileID{}, err
	}
	const minorBits = 20 // inside the kernel
	return fileID{inode: uint32(stat.Ino), device: major<<minorBits | minor}, nil
}

package launcher

import (
	"math"
	"os"
	"runtime"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// A confinedThread is a thread of the launcher that has no more rights than a command.
type confinedThread chan func()

func (t confinedThread) do(job func() error) error {
	result := make(chan error)
	t <- func() { result <- job() }
	return <-result
}

func (p *Plan) confineThread(ruleset int) (confinedThread, error) {
	thread := make(confinedThread)
	go func() {
		runtime.LockOSThread()
		for job := range thread {
			job()
		}
	}()
	return thread, thread.do(func() error {
		if err := p.dropPrivileges(); err != nil {
			return err
		}
		return ll.LandlockRestrictSelf(ruleset, 0)
	})
}

// open follows no symlink in /proc, which for this thread would lead to the launcher's files.
func (t confinedThread) open(dir int, path string, how unix.OpenHow) (fd int, err error) {
	how.Flags |= unix.O_NOCTTY | unix.O_CLOEXEC
	how.Resolve |= unix.RESOLVE_NO_MAGICLINKS
	err = t.do(func() (err error) {
		fd, err = unix.Openat2(dir, path, &how)
		return err
	})
	return fd, err
}

// openFile opens a plain file as a command could. The kernel's own folders are
// refused, since for this thread they would show the launcher.
func (t confinedThread) openFile(path string, refused []string) (fd int, err error) {
	fd, err = t.open(unix.AT_FDCWD, path, unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK})
	if err != nil {
		return -1, err
	}
	if err := checkPlainFile(fd, append(refused, "/proc", "/sys", "/dev")); err != nil {
		unix.Close(fd)
		return -1, err
	}
	return fd, nil
}

// checkPlainFile returns an error unless fd is a regular file outside the refused folders.
func checkPlainFile(fd int, refused []string) error {
	path, err := os.Readlink(ownDescriptor(fd))
	if err != nil || InsideAny(path, refused) {
		return unix.EACCES
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return unix.EACCES
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return nil
	case unix.S_IFDIR:
		return unix.EISDIR
	}
	return unix.EACCES
}

// closeInherited keeps commands from inheriting the descriptors that our parents left open.
func closeInherited() error {
	return os.NewSyscallError("close_range", unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
}

// dropPrivileges leaves root only the powers over files that a workspace mounted
// from another user needs. Landlock and the read-only mounts still apply.
func (p *Plan) dropPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	if os.Geteuid() == 0 {
		needed := uint32(1 << unix.CAP_DAC_OVERRIDE)
		if p.Namespaces {
			needed |= 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN
		}
		kept[0].Permitted = held[0].Permitted & needed
		kept[0].Effective = kept[0].Permitted
	}
	return os.NewSyscallError("capset", unix.Capset(&header, &kept[0]))
}

// openExact follows no symbolic link, which an earlier command may have put in
// the place of a planned path.
func openExact(path string) (fd int, err error) { return openExactWith(path, 0) }

func openExactWith(path string, flags uint64) (fd int, err error) {
	how := unix.OpenHow{Flags: flags | unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(unix.AT_FDCWD, path, &how)
}

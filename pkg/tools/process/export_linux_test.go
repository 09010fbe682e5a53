package process

import (
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// NewSandboxOnLandlock uses only what an older version of Landlock has.
var NewSandboxOnLandlock = newSandbox

func (s *Sandbox) HasNamespaces() bool { return s.namespaces != 0 }

func SetSystemSettings(t *testing.T, dir string) {
	previous := systemSettings
	systemSettings = dir
	t.Cleanup(func() { systemSettings = previous })
}

// RefuseNamespaces does to this process what a container runtime does.
func RefuseNamespaces() error {
	program := slices.Concat(
		load(callNumber),
		onAny(slices.Concat(load(argument0), when(unix.BPF_JSET, unix.CLONE_NEWUSER|unix.CLONE_NEWNS, refuse(unix.EPERM)), allow()),
			unix.SYS_CLONE, unix.SYS_UNSHARE),
		allow())
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&header))); errno != 0 {
		return errno
	}
	return nil
}

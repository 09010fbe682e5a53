// Package launcher has the kernel enforce a [Plan], with Landlock, seccomp and namespaces.
//
// [Start] runs a second copy of this program, the launcher, which this package takes over
// before main. The launcher sets up the confinement once, and [Launcher.Run] then starts any
// number of commands in it. It kills them all when its client, the process that called
// Start, is gone, even by SIGKILL.
//
// To follow the code, read client_linux.go (the client's side), server_linux.go (the
// launcher's side), probe_linux.go (what this system can enforce) and seccomp_linux.go
// (which calls are refused or intercepted). supervisor_linux.go dispatches the
// intercepted calls, which stand in for missing namespaces and for an older Landlock.
package launcher

import (
	"errors"
	"net/netip"
	"slices"
	"syscall"

	"agentctl/pkg/internal/fsutil"
)

// A Plan says how commands are confined. Its paths are absolute and free of links.
type Plan struct {
	List, Read, Write []string // the paths that Landlock lets commands list, read and write
	Landlock          int      // the version of Landlock's ABI that the kernel reports
	Scratch           string   // a folder for the launcher alone
	// SharedMemory, if set, is a folder of Write that stands in for /dev/shm.
	SharedMemory string

	Namespaces bool
	Base       string  // if set, where the base mount that is passed to Start goes, before Mounts
	Mounts     []Mount // in order, over a view in which all is read-only
	MapUser    bool    // there is a user namespace, in which UID and GID stay themselves
	UID, GID   int

	Network Network
	// Proxy asks for a listener that commands can reach, on which the client serves its proxy.
	Proxy bool
	// Services are addresses on the host's loopback that commands may reach. In a
	// Private network each gets a listener, for the client to forward from.
	Services []netip.AddrPort
}

// SharedMemory is where programs keep shared memory and named semaphores.
const SharedMemory = "/dev/shm"

// Abilities are what commands can do on some systems only.
type Abilities struct {
	UnixSockets   bool // have Unix sockets of their own
	UnixDatagrams bool // have Unix datagram sockets, which can send to any address
	Renames       bool // rename or link a file into another folder
	// Interruptions says that some calls wait for the supervisor. Until it has received such a call,
	// a signal whose handler lacks SA_RESTART ends it with EINTR. The kernel has no way to prevent that.
	Interruptions bool
}

// A Mount shows Source at Target, which is made if it is missing.
type Mount struct {
	Source, Target string // with no Source, an empty folder that cannot be written
	Writable       bool
	IsLink         bool // Source is a symbolic link, and so Target becomes one
	// Layer, if set, is the folder that takes all writes in place of Source.
	Layer   string
	Options []string // of that overlay
}

// A Network is what commands can connect to.
type Network int

// The kinds of network.
const (
	Closed     Network = iota // nothing
	Private                   // a loopback of their own, in a namespace
	Supervised                // their own listeners on the host's loopback
	Open                      // all that the host can
)

// IsShortage reports whether err says that the system has run out of space, memory,
// descriptors or processes. Such an error must never lead to a weaker sandbox.
func IsShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN:
		return true
	}
	return false
}

// Holds reports whether path is dir or lies below it.
func Holds(dir, path string) bool { return fsutil.Within(path, dir) }

// HoldsAny reports whether dir holds one of paths.
func HoldsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return Holds(dir, path) })
}

// InsideAny reports whether one of dirs holds path.
func InsideAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Holds(dir, path) })
}

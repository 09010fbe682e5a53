// Package warden confines commands by a Plan, with Landlock, seccomp and namespaces.
//
// A warden is a second copy of the running program, which this package takes over
// before main. It sets up the confinement once and then starts any number of
// commands in it. It kills them all when its owner is gone, even by SIGKILL.
package warden

import (
	"errors"
	"net/netip"
	"slices"
	"syscall"

	"agentctl/pkg/internal/fsutil"
)

// A Plan says how commands are confined. Its paths are absolute and free of links.
type Plan struct {
	List, Read, Write []string // Landlock's grants
	Landlock          int      // the version of its ABI that the kernel reports
	Scratch           string   // a folder for the warden alone
	// SharedMemory, if set, is a folder of Write that stands in for /dev/shm.
	SharedMemory string

	Namespaces bool
	Base       string  // if set, where the mount that comes with the Plan goes before any other
	Mounts     []Mount // in order, over a view in which all is read-only
	MapUser    bool    // there is a user namespace, in which UID and GID stay themselves
	UID, GID   int

	Network Network
	// Proxy asks for a listener that commands can reach.
	Proxy bool
	// Services are addresses on the host's loopback that commands may reach. In a
	// Private network each gets a listener, for the owner to forward from.
	Services []netip.AddrPort
}

// SharedMemory is where programs keep shared memory and named semaphores.
const SharedMemory = "/dev/shm"

// Abilities are what commands can do on some systems only.
type Abilities struct {
	UnixSockets   bool // have Unix sockets of their own
	UnixDatagrams bool // even of the kind that can send to any address
	Renames       bool // rename or link a file into another folder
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

// IsShortage reports whether err says that the system has run out of something.
func IsShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return slices.Contains([]syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN}, errno)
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

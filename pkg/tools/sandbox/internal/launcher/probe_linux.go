package launcher

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// A confinement is a Plan, and the mechanisms that this system has to enforce it.
type confinement struct {
	*Plan
	landlock   int  // the newest version of Landlock's ABI that was seen to work
	supervised bool // a supervisor intercepts some of the commands' calls
	canCopyFDs bool // the supervisor can copy a command's descriptor
	judgesUnix bool // the supervisor, not Landlock, keeps commands from the host's Unix sockets
}

// probe finds the mechanisms by trying them. Kernels with backports report versions
// whose features they lack, and containers refuse calls that their kernel has.
func (p *Plan) probe() (c confinement, err error) {
	c.Plan = p
	if c.landlock, err = p.provenLandlock(); err != nil {
		return c, err
	}
	if p.Namespaces && c.guardsUnix() {
		return c, nil // nothing is left for a supervisor
	}

	superviseErr := trySupervising()
	copyErr := tryCopyingFD()
	_, listErr := unixListeners()
	for _, err := range []error{superviseErr, copyErr, listErr} {
		if IsShortage(err) { // which is no reason for a lesser sandbox
			return c, err
		}
	}
	c.canCopyFDs = copyErr == nil
	c.judgesUnix = superviseErr == nil && listErr == nil && !c.guardsUnix()
	c.supervised = superviseErr == nil && (c.judgesUnix || !p.Namespaces)

	if p.Network != Supervised {
		return c, nil
	}
	if superviseErr != nil {
		return c, fmt.Errorf("namespaces are refused, and %w", superviseErr)
	}
	if _, err := ListenersOn(0); err != nil {
		return c, fmt.Errorf("namespaces are refused, and listeners cannot be told apart: %w", err)
	}
	return c, nil
}

// guardsUnix reports whether Landlock keeps commands from the host's Unix sockets.
func (c confinement) guardsUnix() bool { return c.landlock >= landlockUnixSockets }

// guardsTCP reports whether Landlock can refuse to bind and connect TCP sockets.
func (c confinement) guardsTCP() bool { return c.landlock >= landlockTCP }

// guardsTruncation reports whether Landlock, or the read-only mounts, keep files from being truncated.
func (c confinement) guardsTruncation() bool { return c.landlock >= landlockTruncate || c.Namespaces }

// judgesConnections reports whether the supervisor intercepts every connect.
func (c confinement) judgesConnections() bool { return c.judgesUnix || c.Network == Supervised }

func (c confinement) abilities() Abilities {
	return Abilities{
		UnixSockets:   c.guardsUnix() || c.judgesUnix,
		UnixDatagrams: c.guardsUnix(),
		Renames:       c.landlock >= landlockRefer,
		Interruptions: c.supervised,
	}
}

// provenLandlock returns the newest version, up to the reported one, whose rights
// the kernel both accepts and enforces.
func (p *Plan) provenLandlock() (version int, err error) {
	ruleset := -1
	for version = min(p.Landlock, landlockUDP); version > 0; version-- {
		all := landlockRights(version)
		ruleset, err = ll.LandlockCreateRuleset(&all, 0)
		if err == nil || IsShortage(err) {
			break
		}
	}
	if err != nil {
		return 0, fmt.Errorf("landlock: %w", err)
	}
	defer unix.Close(ruleset)

	// A socket's path must be short, so the trials use bare names.
	if err := os.Chdir(p.Scratch); err != nil {
		return 0, err
	}
	defer unix.Chdir("/") //nolint:errcheck // the root is always there
	const file = "trial"
	socket := &unix.SockaddrUnix{Name: "trial.socket"}
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		return 0, err
	}
	if version >= landlockUnixSockets {
		listener, err := listenAt(socket)
		if IsShortage(err) {
			return 0, err
		}
		if err != nil {
			version = landlockUnixSockets - 1
		}
		defer unix.Close(listener)
	}

	err = onSpareThread(func() (err error) {
		version, err = enforcedVersion(ruleset, version, file, socket)
		return err
	})
	if err == nil && version < landlockFiles {
		err = errors.New("the kernel's Landlock guards no files")
	}
	return version, err
}

// enforcedVersion restricts the calling thread by ruleset, which grants nothing, and tries
// what it must then refuse. It lowers version to below any right that is not enforced.
func enforcedVersion(ruleset, version int, file string, socket *unix.SockaddrUnix) (int, error) {
	if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return 0, fmt.Errorf("landlock: %w", err)
	}
	for _, trial := range []struct {
		version int
		outcome error
	}{
		{landlockFiles, os.WriteFile(file, nil, 0o600)},
		{landlockTruncate, os.Truncate(file, 0)},
		{landlockTCP, trySocket(unix.AF_INET, unix.Bind, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})},
		{landlockUnixSockets, trySocket(unix.AF_UNIX, unix.Connect, socket)},
	} {
		if IsShortage(trial.outcome) {
			return 0, trial.outcome
		}
		if trial.outcome == nil {
			version = min(version, trial.version-1)
		}
	}
	return version, nil
}

func listenAt(address *unix.SockaddrUnix) (fd int, err error) {
	if fd, err = unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return -1, err
	}
	if err := unix.Bind(fd, address); err != nil {
		return fd, err
	}
	return fd, unix.Listen(fd, 1)
}

func trySocket(family int, use func(int, unix.Sockaddr) error, address unix.Sockaddr) error {
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(fd, address)
}

// trySupervising fails before Linux 5.19, and under another supervisor.
func trySupervising() error {
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(scope) > 0 && scope[0] >= '2' {
		return errors.New("kernel.yama.ptrace_scope hides where a command connects to")
	}
	if _, err := unix.ProcessVMReadv(os.Getpid(), nil, nil, 0); err != nil {
		return fmt.Errorf("the system hides where a command connects to: %w", err)
	}
	return onSpareThread(func() error {
		notifications, err := installFilter(allow(), true)
		if err != nil {
			return fmt.Errorf("the system lets no calls be supervised: %w", err)
		}
		return unix.Close(notifications)
	})
}

// tryCopyingFD fails in a default container.
func tryCopyingFD() error {
	fd, err := copyDescriptor(os.Getpid(), unix.Stdin)
	if err != nil {
		return err
	}
	return unix.Close(fd)
}

// onSpareThread runs trial on a thread that ends with it, and may be restricted.
func onSpareThread(trial func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			result <- os.NewSyscallError("prctl", err)
			return
		}
		result <- trial()
	}()
	return <-result
}

package launcher

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data. On the supported, little-endian machines an
// argument's offset is that of its low half.
const (
	callNumber   = 0
	architecture = 4
)

func argument(index int) uint32 { return uint32(16 + 8*index) }

// A filter is part of a seccomp program. One that may be skipped must end in a verdict
// (allow, notify or refuse), so that the code after it still has the same word loaded.
type filter = []unix.SockFilter

// restrictCalls closes, for the calling thread, what Landlock leaves open. If
// there is a supervisor, it returns the descriptor on which intercepted calls arrive.
func (c confinement) restrictCalls() (notifications int, err error) {
	var native uint32
	switch runtime.GOARCH {
	case "amd64":
		native = unix.AUDIT_ARCH_X86_64
	case "arm64":
		native = unix.AUDIT_ARCH_AARCH64
	default:
		return 0, fmt.Errorf("there is no system call filter for %s", runtime.GOARCH)
	}
	const x32Calls = 1 << 30
	return installFilter(slices.Concat(
		// Other instruction sets number their calls differently.
		load(architecture), unless(unix.BPF_JEQ, native, refuse(unix.ENOSYS)),
		load(callNumber), when(unix.BPF_JGE, x32Calls, refuse(unix.ENOSYS)),
		// A ring can open sockets unseen, and keyrings hold credentials.
		onAny(refuse(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY),
		onAny(c.socketFilter(), unix.SYS_SOCKET),
		onAny(c.unixFilter(allow()), unix.SYS_SOCKETPAIR),
		c.supervisionFilter(),
		c.connectionFilter(),
		c.pathFilter(),
		c.sharedSystemFilter(),
		allow()), c.supervised)
}

func installFilter(program filter, supervised bool) (notifications int, err error) {
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	var flags uintptr
	if supervised {
		// WAIT_KILLABLE_RECV keeps a signal from restarting a call that we have already made.
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}

func (c confinement) socketFilter() filter {
	allowed := allow()
	if c.judgesConnections() && !c.guardsUnix() && !c.canCopyFDs {
		allowed = notify() // the supervisor can connect only what it has made
	}
	internet, netlink := allowed, allowed
	switch c.Network {
	case Closed:
		internet, netlink = refuse(unix.ENETUNREACH), refuse(unix.ENETUNREACH)
	case Supervised:
		internet = notify()
	}
	local := refuse(unix.EACCES)
	if c.abilities().UnixSockets {
		local = c.unixFilter(allowed)
	}
	return slices.Concat(
		load(argument(0)),
		onAny(internet, unix.AF_INET, unix.AF_INET6),
		onAny(local, unix.AF_UNIX),
		// Programs list interfaces this way.
		onAny(ifArgument(2, unix.NETLINK_ROUTE, netlink, refuse(unix.EACCES)), unix.AF_NETLINK),
		refuse(unix.EAFNOSUPPORT))
}

// unixFilter refuses datagram sockets, which can send to any address.
func (c confinement) unixFilter(allowed filter) filter {
	if c.guardsUnix() {
		return allowed
	}
	const typeWithoutFlags = 0xf
	return slices.Concat(
		load(argument(1)), keep(typeWithoutFlags),
		onAny(allowed, unix.SOCK_STREAM, unix.SOCK_SEQPACKET),
		refuse(unix.EACCES))
}

// supervisionFilter keeps commands under the supervisor.
func (c confinement) supervisionFilter() filter {
	if !c.supervised {
		return nil
	}
	// If the launcher were killed, a command's own supervisor would answer its calls in our place.
	return onAny(refuseFlag(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, unix.EBUSY), unix.SYS_SECCOMP)
}

// connectionFilter hands the supervisor the calls that give a socket an address.
func (c confinement) connectionFilter() (program filter) {
	if c.supervised && !c.Namespaces {
		program = onAny(notify(), unix.SYS_BIND)
	}
	if c.judgesConnections() {
		program = append(program, onAny(notify(), unix.SYS_LISTEN, unix.SYS_CONNECT)...)
	}
	if c.judgesUnix {
		// A program that hid its memory from us, as ssh-agent tries to, could connect nowhere.
		refuseHiding := ifArgument(1, 0, refuse(unix.EPERM), allow())
		program = append(program, onAny(ifArgument(0, unix.PR_SET_DUMPABLE, refuseHiding, allow()), unix.SYS_PRCTL)...)
	}
	if c.Network == Supervised {
		// With this flag a send connects too, and Landlock does not see it.
		program = slices.Concat(program,
			onAny(refuseFlag(3, unix.MSG_FASTOPEN, unix.EOPNOTSUPP), unix.SYS_SENDTO, unix.SYS_SENDMMSG),
			onAny(refuseFlag(2, unix.MSG_FASTOPEN, unix.EOPNOTSUPP), unix.SYS_SENDMSG))
	}
	return program
}

// pathFilter stands in for mounts, and for the Landlock that guards truncation. A signal can
// interrupt an intercepted call, so it leaves out what the numbers show to need no stand-in.
func (c confinement) pathFilter() (program filter) {
	if c.Namespaces {
		return nil
	}
	intercept, truncation := allow(), refuse(unix.EACCES)
	if c.supervised {
		intercept, truncation = notify(), notify()
	}
	for number, shape := range pathCalls() {
		verdict := intercept
		if shape.path > 0 { // a path from a folder's descriptor is left to Landlock, which keeps tree walks fast
			const workingDir = 1<<32 + unix.AT_FDCWD
			verdict = ifArgument(0, workingDir, intercept, allow())
		}
		switch {
		case shape.verb == opening:
			verdict = c.openFilter(argument(shape.next), verdict)
		case shape.verb == linking && c.SharedMemory == "":
			continue
		case number == unix.SYS_UNLINKAT:
			verdict = slices.Concat(load(argument(2)), when(unix.BPF_JSET, unix.AT_REMOVEDIR, allow()), verdict)
		}
		program = append(program, onAny(verdict, number)...)
	}
	if !c.guardsTruncation() {
		// The flags of openat2 lie where a filter cannot look. Programs fall back on openat.
		program = slices.Concat(program, onAny(truncation, unix.SYS_TRUNCATE), onAny(refuse(unix.ENOSYS), unix.SYS_OPENAT2))
	}
	// With this error, programs open a terminal by its path instead.
	refusePeer := ifArgument(1, unix.TIOCGPTPEER, refuse(unix.EPERM), allow())
	return append(program, onAny(refusePeer, unix.SYS_IOCTL)...)
}

// openFilter intercepts only opens with the flags that shared memory and terminals are opened with.
func (c confinement) openFilter(flags uint32, intercept filter) (program filter) {
	if !c.guardsTruncation() {
		// These empty a file, though they do not open it for writing.
		program = slices.Concat(load(flags), keep(unix.O_TRUNC|unix.O_ACCMODE),
			onAny(refuse(unix.EACCES), unix.O_TRUNC|unix.O_RDONLY, unix.O_TRUNC|unix.O_ACCMODE))
	}
	var telling uint32 = unix.O_NOCTTY
	if c.SharedMemory != "" {
		telling |= unix.O_NOFOLLOW | unix.O_EXCL
	}
	// O_DIRECTORY is a part of O_TMPFILE.
	return slices.Concat(program,
		load(flags), keep(unix.O_ACCMODE|unix.O_DIRECTORY), unless(unix.BPF_JEQ, unix.O_RDWR, allow()),
		load(flags), when(unix.BPF_JSET, telling, intercept),
		allow())
}

// sharedSystemFilter stands in for namespaces: it keeps a command from other
// processes' System V objects, message queues and resource limits. Every call that takes an
// object's ID is refused, since IDs can be guessed or read in /proc.
func (c confinement) sharedSystemFilter() filter {
	if c.Namespaces {
		return nil
	}
	return slices.Concat(
		onAny(refuse(unix.ENOSYS),
			unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL,
			unix.SYS_SEMGET, unix.SYS_SEMCTL, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
		onAny(ifArgument(0, 0, allow(), refuse(unix.EPERM)), unix.SYS_PRLIMIT64))
}

// ifArgument chooses between two filters by the low half of one of a call's arguments.
func ifArgument(index int, value uint32, then, otherwise filter) filter {
	return slices.Concat(load(argument(index)), onAny(then, value), otherwise)
}

// refuseFlag allows a call unless one of its arguments has flag.
func refuseFlag(index int, flag uint32, errno unix.Errno) filter {
	return slices.Concat(load(argument(index)), when(unix.BPF_JSET, flag, refuse(errno)), allow())
}

// keep clears all other bits of the loaded word.
func keep(bits uint32) filter {
	return filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: bits}}
}

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func allow() filter { return filter{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}} }

func notify() filter { return filter{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}} }

func refuse(errno unix.Errno) filter {
	return filter{{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// onAny runs then, which must end in a verdict, if the loaded word is one of values.
func onAny(then filter, values ...uint32) (program filter) {
	for _, value := range values {
		program = append(program, when(unix.BPF_JEQ, value, then)...)
	}
	return program
}

// when runs then if the loaded word passes test against value.
func when(test uint16, value uint32, then filter) filter {
	return append(filter{{Code: unix.BPF_JMP | test, K: value, Jf: uint8(len(then))}}, then...)
}

// unless runs then if the loaded word fails test against value.
func unless(test uint16, value uint32, then filter) filter {
	return append(filter{{Code: unix.BPF_JMP | test, K: value, Jt: uint8(len(then))}}, then...)
}

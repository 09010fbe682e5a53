package warden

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
	argument0    = 16
	argument1    = 24
	argument2    = 32
	argument3    = 40
)

type filter = []unix.SockFilter

// restrictCalls closes, for the calling thread, what Landlock leaves open. If
// the network is Supervised, it returns the descriptor on which calls are heard.
func (p *Plan) restrictCalls() (notifications int, err error) {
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
	program := slices.Concat(
		// Other instruction sets number their calls differently.
		load(architecture), unless(unix.BPF_JEQ, native, refuse(unix.ENOSYS)),
		load(callNumber), when(unix.BPF_JGE, x32Calls, refuse(unix.ENOSYS)),
		// A ring can open sockets unseen, and keyrings hold credentials.
		onAny(refuse(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY),
		onAny(p.socketFilter(), unix.SYS_SOCKET),
		onAny(p.socketPairFilter(), unix.SYS_SOCKETPAIR),
		p.supervisionFilter(),
		p.sharedSystemFilter(),
		allow())
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	var flags uintptr
	if p.Network == Supervised {
		// With the second, no signal makes a call start again that we have already made.
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return 0, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}

func (p *Plan) socketFilter() filter {
	network, local := refuse(unix.ENETUNREACH), refuse(unix.EACCES)
	if p.Network != Closed {
		network = allow()
	}
	internet := network
	if p.Network == Supervised {
		internet = notify()
	}
	if p.Landlock >= landlockUnixSockets {
		local = allow()
	}
	return slices.Concat(
		load(argument0),
		onAny(internet, unix.AF_INET, unix.AF_INET6),
		onAny(local, unix.AF_UNIX),
		// Programs list interfaces this way.
		onAny(slices.Concat(load(argument2), onAny(network, unix.NETLINK_ROUTE), refuse(unix.EACCES)), unix.AF_NETLINK),
		refuse(unix.EAFNOSUPPORT))
}

// socketPairFilter refuses datagram pairs, which can send to any address.
func (p *Plan) socketPairFilter() filter {
	if p.Landlock >= landlockUnixSockets {
		return allow()
	}
	const typeWithoutFlags = 0xf
	return slices.Concat(
		load(argument1), filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: typeWithoutFlags}},
		onAny(allow(), unix.SOCK_STREAM, unix.SOCK_SEQPACKET),
		refuse(unix.EACCES))
}

// supervisionFilter hands the supervisor the calls that give a socket an address.
func (p *Plan) supervisionFilter() filter {
	if p.Network != Supervised {
		return nil
	}
	// With this flag a send connects too, and Landlock does not see it.
	noFastOpen := func(flags uint32) filter {
		return slices.Concat(load(flags), when(unix.BPF_JSET, unix.MSG_FASTOPEN, refuse(unix.EOPNOTSUPP)), allow())
	}
	return slices.Concat(
		onAny(notify(), unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_CONNECT),
		onAny(noFastOpen(argument3), unix.SYS_SENDTO, unix.SYS_SENDMMSG),
		onAny(noFastOpen(argument2), unix.SYS_SENDMSG))
}

// sharedSystemFilter stands in for namespaces: it keeps a command from other
// processes' System V objects and resource limits.
func (p *Plan) sharedSystemFilter() filter {
	if p.Namespaces {
		return nil
	}
	return slices.Concat(
		onAny(refuse(unix.ENOSYS), unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMCTL,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL),
		onAny(slices.Concat(load(argument0), onAny(allow(), 0), refuse(unix.EPERM)), unix.SYS_PRLIMIT64))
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

func when(test uint16, value uint32, then filter) filter {
	return append(filter{{Code: unix.BPF_JMP | test, K: value, Jf: uint8(len(then))}}, then...)
}

func unless(test uint16, value uint32, then filter) filter {
	return append(filter{{Code: unix.BPF_JMP | test, K: value, Jt: uint8(len(then))}}, then...)
}

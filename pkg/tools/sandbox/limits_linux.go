package sandbox

import (
	"agentctl/pkg/tools/sandbox/internal/launcher"
	"agentctl/pkg/x/option"
)

// A limit is something that the sandbox refuses, and no option for a path or a host allows.
type limit struct {
	holds bool // in this sandbox
	// signs are phrases, one of which is in a line of a program's complaint.
	signs []string
	// errors, if set, are phrases of which one must be in the output too. A traceback
	// has its error on another line than its call.
	errors []string
	advice string
}

// limits is the table of limits. The first row that fits a line explains it.
func (s *linuxSandbox) limits() []limit {
	can := s.launcher.Abilities
	unconfined := option.Sandbox.With("off")
	denied := []string{"Permission denied", "permission denied", "EACCES"}
	crossDevice := []string{"cross-device link"}
	return []limit{
		{
			holds:  !can.UnixDatagrams,
			signs:  []string{"unixgram", "AF_UNIX, socket.SOCK_DGRAM", "socketpair"},
			errors: denied,
			advice: "on this kernel commands can have no Unix socket for datagrams, so a program that must have one needs " + unconfined,
		},
		{
			holds: !can.UnixSockets,
			signs: []string{
				"/socket.py", "_socket.socket.__init__", // Python
				"listen EACCES: permission denied /", "connect EACCES /", // Node
				"listen unix ", "dial unix ", // Go
				"UnixDomainSockets.socket", // Java
			},
			errors: denied,
			advice: "on this system commands can have no Unix socket, not even their own, so a program that must have one needs " + unconfined,
		},
		{
			holds:  s.plan.Network == launcher.Supervised,
			signs:  []string{".sendto(", "sendto: ", "send EACCES 127.", "send EPIPE 127."},
			errors: append([]string{"Broken pipe", "broken pipe", "EPIPE"}, denied...),
			advice: "on this system sending UDP, even to loopback, needs " + option.AllowNet.String(),
		},
		{
			holds: !can.Renames,
			signs: crossDevice,
			advice: "before Linux 5.19 commands cannot rename or link a file into another folder, so copy it; " +
				"a program that must rename needs " + unconfined,
		},
		{
			holds: true,
			signs: crossDevice,
			advice: "a file may not be renamed or linked between the workspace, $TMPDIR and other folders, so copy it, " +
				"or have the command set TMPDIR to a folder in the workspace",
		},
		{
			holds: can.Interruptions,
			signs: []string{"Interrupted system call", "interrupted system call"},
			advice: "on this system a signal can interrupt calls on files and sockets, so retry the call or give the handler SA_RESTART " +
				"(in Python, signal.siginterrupt(number, False)); a program that cannot needs " + unconfined,
		},
		{
			holds:  !s.namespaces,
			signs:  []string{"/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/pts/"},
			errors: denied,
			advice: "on this system a command cannot reopen its terminal by that path, so use /dev/tty, or a descriptor as in >&2",
		},
		{
			holds:  s.isRootWithoutChown(),
			signs:  []string{"change ownership", "changing ownership", "preserve ownership", "chown"},
			errors: []string{"not permitted", "EPERM", "Invalid argument", "invalid argument", "EINVAL"},
			advice: "on this system root cannot give a file to another user, so leave owners as they are; " +
				"a program that must change them needs " + unconfined,
		},
		{
			holds:  !s.namespaces,
			signs:  []string{"shmget", "semget", "msgget", "ipcmk"},
			errors: []string{"not implemented", "ENOSYS"},
			advice: "on this system System V shared memory, semaphores and queues need " + unconfined,
		},
		{
			holds:  true,
			signs:  []string{"mq_open", "MessageQueue("},
			errors: append([]string{"not implemented", "ENOSYS"}, denied...),
			advice: "POSIX message queues need " + unconfined,
		},
		{
			holds:  true,
			signs:  []string{"/proc/self/comm", "/proc/self/oom_", "/proc/self/coredump_filter", "/proc/self/clear_refs"},
			errors: append([]string{"Read-only file system", "read-only file system", "EROFS"}, denied...),
			advice: "writing to /proc needs " + unconfined,
		},
	}
}

// limitsBehind returns the limits that hold, and whose errors are in output.
func (s *linuxSandbox) limitsBehind(output string) (found []limit) {
	for _, l := range s.limits() {
		if l.holds && (l.errors == nil || containsAny(output, l.errors...)) {
			found = append(found, l)
		}
	}
	return found
}

// explainLimit returns the advice of the first limit that line shows a sign of, or "".
func explainLimit(limits []limit, line string) string {
	for _, l := range limits {
		if containsAny(line, l.signs...) {
			return l.advice
		}
	}
	return ""
}

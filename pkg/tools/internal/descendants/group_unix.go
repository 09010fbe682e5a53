//go:build unix

package descendants

import "syscall"

// KillGroup kills a process group, and reports whether it had a member.
func KillGroup(leader int) bool { return syscall.Kill(-leader, syscall.SIGKILL) == nil }

// ExitCode counts a signal as 128 plus its number, as a shell does.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

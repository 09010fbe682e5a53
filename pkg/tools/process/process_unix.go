//go:build unix

package process

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"agentctl/pkg/tools/internal/descendants"
)

// ShellArgs returns the Args that run line in the system's shell.
func ShellArgs(line string) []string { return []string{"/bin/sh", "-c", line} }

// detach gives the child a session, and so a process group and no terminal.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}

func exitCode(state *os.ProcessState) int {
	return descendants.ExitCode(state.Sys().(syscall.WaitStatus))
}

// unread reads what a non-blocking pipe holds now.
type unread struct{ pipe *os.File }

func (u unread) Read(p []byte) (n int, err error) {
	raw, err := u.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	if err := raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) }); err != nil {
		return 0, err
	}
	if n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}

// changeTime is the inode's, which no program can set back.
func changeTime(path string, _ os.FileInfo) int64 {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat) // a failure gives 0, which is a change too
	return stat.Ctim.Nano()
}

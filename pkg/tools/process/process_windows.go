package process

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// ShellArgs returns the Args that run line in the system's shell.
func ShellArgs(line string) []string { return []string{"cmd.exe", "/d", "/s", "/c", line} }

// detach keeps the child off our console.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	// cmd.exe does not undo the quoting that other programs expect.
	last := len(cmd.Args) - 1
	if line := cmd.Args[last]; slices.Equal(cmd.Args, ShellArgs(line)) {
		cmd.SysProcAttr.CmdLine = strings.Join(cmd.Args[:last], " ") + ` "` + line + `"`
	}
}

// start puts the child in a job, whose processes end when we close it or die.
func start(cmd *exec.Cmd) (killDescendants func() bool, err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	closeJob := func() { _ = windows.CloseHandle(job) }
	if err := cmd.Start(); err != nil {
		closeJob()
		return nil, err
	}
	if err := joinJob(job, cmd.Process); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		closeJob()
		return nil, err
	}
	return func() bool { closeJob(); return false }, nil // a job does not say what it held
}

func joinJob(job windows.Handle, child *os.Process) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	// Joining fails for a child that has already exited, which is no fault.
	return child.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
}

func exitCode(state *os.ProcessState) int { return state.ExitCode() }

// unread is empty: pipes have no deadlines here, so each is read to its end.
type unread struct{ pipe *os.File }

func (unread) Read([]byte) (int, error) { return 0, io.EOF }

func changeTime(_ string, info os.FileInfo) int64 { return info.ModTime().UnixNano() }

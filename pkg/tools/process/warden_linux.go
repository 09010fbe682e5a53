package process

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The warden is a copy of this program that stands between a Runner and a
// confined command. It does what only a process inside new namespaces can, and
// it kills the command's descendants even if the Runner's process was killed.
// Its arguments are the command's path and arguments. Its variables are the
// command's, each behind inertPrefix, and then the pieces of the plan.
const (
	wardenName = "agentctl-sandbox"
	// inertPrefix keeps the command's variables from acting on the warden: through
	// LD_LIBRARY_PATH it could load a library from the workspace, unconfined.
	inertPrefix = "_"
)

// Taking over here spares every program and test that uses a Sandbox a call in
// main, without which it would run itself again. Others pay one comparison.
func init() {
	if len(os.Args) == 0 || os.Args[0] != wardenName {
		return
	}
	code, err := runWarden(os.Args[1:])
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", wardenName, err)
		code = 126
	}
	syscall.Exit(code)
}

func runWarden(args []string) (code int, err error) {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)

	p, env, err := readPlan()
	if err != nil {
		return 0, err
	}
	if p.Namespaces {
		if err := p.setUpNamespaces(); err != nil {
			return 0, err
		}
	}
	// Our other threads are not confined, so the command must not reach our memory.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return 0, err
	}
	adoptOrphans()
	leader, err := p.startConfined(args[0], args[1:], env)
	if err != nil {
		return 0, err
	}
	go func() {
		<-stop
		killGroup(leader)
	}()

	defer killOrphans(func(int) bool { return true })
	defer killGroup(leader)
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if pid == leader {
			return shellCode(status), nil
		}
		if err != nil && err != syscall.EINTR {
			return 0, err
		}
	}
}

func readPlan() (p plan, env []string, err error) {
	var encoded []byte
	for _, pair := range os.Environ() {
		if own, ok := strings.CutPrefix(pair, inertPrefix); ok {
			env = append(env, own)
		} else {
			_, piece, _ := strings.Cut(pair, "=")
			encoded = append(encoded, piece...)
		}
	}
	err = json.Unmarshal(encoded, &p)
	return p, env, err
}

// startConfined restricts one thread and starts the command from it. The thread
// then ends, which leaves the warden outside the sandbox.
func (p *plan) startConfined(path string, args, env []string) (pid int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		for _, step := range []func() error{closeInherited, p.dropPrivileges, p.restrictFiles, p.restrictCalls} {
			if err = step(); err != nil {
				return
			}
		}
		pid, err = syscall.ForkExec(path, args, &syscall.ProcAttr{
			Env:   env,
			Files: []uintptr{0, 1, 2},
			Sys:   &syscall.SysProcAttr{Setsid: true},
		})
		if err != nil {
			err = fmt.Errorf("cannot start %s: %w", path, err)
		}
	}()
	<-done
	return pid, err
}

// closeInherited covers files and sockets that were left open by our parents.
func closeInherited() error {
	return os.NewSyscallError("close_range", unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC))
}

// dropPrivileges leaves root only the powers over files that a workspace mounted
// from another user needs. Landlock and the read-only mounts still apply.
func (p *plan) dropPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	if os.Geteuid() == 0 {
		needed := uint32(1 << unix.CAP_DAC_OVERRIDE)
		if p.Namespaces {
			needed |= 1<<unix.CAP_FOWNER | 1<<unix.CAP_CHOWN
		}
		kept[0].Permitted = held[0].Permitted & needed
		kept[0].Effective = kept[0].Permitted
	}
	return os.NewSyscallError("capset", unix.Capset(&header, &kept[0]))
}

// openExact follows no symbolic link, which an earlier command may have put in
// the place of a planned path.
func openExact(path string) (fd int, err error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}

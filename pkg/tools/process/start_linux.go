package process

import (
	"cmp"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A descendant that leaves its process group is known by a mark that it
// inherited: a number kept in RLIMIT_LOCKS, a limit that Linux does not enforce.
// Unlike a variable, that survives `env -i` and a daemon that rewrites its title.
var marks struct {
	sync.Mutex
	last uint32
}

var host struct {
	takeOver sync.Once
	adopts   bool
}

func start(cmd *exec.Cmd) (killDescendants func(), err error) {
	isOurs, kill := mayTakeOver.Load(), killEverywhere
	if isOurs {
		host.takeOver.Do(func() {
			hideOwnSecrets()
			if host.adopts = hasProcessHandles() && adoptOrphans(); host.adopts {
				reapOrphans()
			}
		})
		if host.adopts {
			kill = killOrphans
		}
	}
	cmd.SysProcAttr.Pdeathsig = cmp.Or(cmd.SysProcAttr.Pdeathsig, syscall.SIGKILL)
	mark, err := startMarked(cmd, isOurs)
	if err != nil {
		return nil, err
	}
	return func() {
		killGroup(cmd.Process.Pid)
		kill(func(pid int) bool { return hasMark(pid, mark) })
	}, nil
}

// startMarked marks the child just after its start, or from birth if we may carry
// the mark ourselves for a moment.
func startMarked(cmd *exec.Cmd, inherit bool) (mark uint64, err error) {
	marks.Lock()
	defer marks.Unlock()
	marks.last++
	mark = uint64(os.Getpid())<<32 | uint64(marks.last)
	var own unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &own) // on failure the mark is refused below
	marked := unix.Rlimit{Cur: mark, Max: own.Max}
	if inherit && unix.Setrlimit(unix.RLIMIT_LOCKS, &marked) == nil {
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }()
	}
	if err = cmd.Start(); err == nil && !inherit {
		_ = unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_LOCKS, &marked, nil)
	}
	return mark, err
}

func hasMark(pid int, mark uint64) bool {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil || limit.Cur != mark {
		return false
	}
	// A child that another package started just then has the mark by accident.
	session, _ := unix.Getsid(pid)
	ownSession, _ := unix.Getsid(0)
	return session != ownSession
}

package process

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A descendant that leaves its process group is found in two steps. We adopt it
// when its parent dies, and we know whose it is by a mark that it inherited: a
// number kept in RLIMIT_LOCKS, a limit that Linux does not enforce. Unlike a
// variable, that survives `env -i` and a daemon that rewrites its title.
var marks struct {
	sync.Mutex
	last uint32
}

var beforeFirstChild sync.Once

// reapInterval is how long an adopted process that has exited stays a zombie.
const reapInterval = time.Second

func start(cmd *exec.Cmd) (killDescendants func(), err error) {
	beforeFirstChild.Do(func() {
		hideOwnSecrets()
		adoptOrphans()
	})
	cmd.SysProcAttr.Pdeathsig = cmp.Or(cmd.SysProcAttr.Pdeathsig, syscall.SIGKILL)
	mark, err := startMarked(cmd)
	if err != nil {
		return nil, err
	}
	leader := cmd.Process.Pid
	isDescendant := func(pid int) bool { return pid != leader && hasMark(pid, mark) }
	stopReaping := reapRegularly(isDescendant)
	return func() {
		stopReaping()
		killGroup(leader)
		killOrphans(isDescendant)
	}, nil
}

func startMarked(cmd *exec.Cmd) (mark uint64, err error) {
	marks.Lock()
	defer marks.Unlock()
	marks.last++
	mark = uint64(os.Getpid())<<32 | uint64(marks.last)
	var own unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil &&
		unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: own.Max}) == nil {
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }()
	}
	return mark, cmd.Start()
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

func adoptOrphans() {
	// Orphans that cannot be listed could not be reaped either.
	if _, err := os.Stat(childrenFile()); err == nil {
		_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	}
}

// childrenFile lists the children of the main thread, which gets the orphans.
func childrenFile() string { return fmt.Sprintf("/proc/self/task/%d/children", os.Getpid()) }

func orphans(match func(pid int) bool) (pids []int) {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == unix.ECHILD {
		return nil
	}
	list, _ := os.ReadFile(childrenFile())
	for field := range strings.FieldsSeq(string(list)) {
		if pid, err := strconv.Atoi(field); err == nil && match(pid) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// killOrphans goes a generation at a time: each death hands us the next.
func killOrphans(match func(pid int) bool) {
	kill := func(pid int) bool { return match(pid) && unix.Kill(pid, unix.SIGKILL) == nil }
	for killed := orphans(kill); len(killed) > 0; killed = orphans(kill) {
		for _, pid := range killed {
			_, _ = unix.Wait4(pid, nil, 0, nil)
		}
	}
}

// reapRegularly does what init would, so that a script that waits for its
// daemon to vanish sees it go.
func reapRegularly(match func(pid int) bool) (stop func()) {
	var (
		mu    sync.Mutex
		timer *time.Timer
	)
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(reapInterval, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer == nil {
			return
		}
		for _, pid := range orphans(match) {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
		timer.Reset(reapInterval)
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

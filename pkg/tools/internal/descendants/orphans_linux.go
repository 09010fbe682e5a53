package descendants

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Adopt makes descendants our children when their parents die, and reports whether it could.
func Adopt() bool {
	// Orphans that cannot be listed could not be reaped either.
	_, err := os.Stat(childrenFile())
	return err == nil && unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil
}

// childrenFile lists the children of the main thread, which gets the orphans.
func childrenFile() string { return fmt.Sprintf("/proc/self/task/%d/children", os.Getpid()) }

func children() []int {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == unix.ECHILD {
		return nil
	}
	list, _ := os.ReadFile(childrenFile())
	return numbers(strings.Fields(string(list)))
}

// KillOrphans kills the adopted processes that match, and reports whether there
// were any. It goes a generation at a time: each death hands us the next.
func KillOrphans(match func(pid int) bool) (found bool) {
	for again := true; again; {
		again = false
		for _, pid := range children() {
			if match(pid) && unix.Kill(pid, unix.SIGKILL) != unix.EPERM {
				_, _ = unix.Wait4(pid, nil, 0, nil)
				again = true
				found = true
			}
		}
	}
	return found
}

// KillEverywhere is KillOrphans for a process that adopts none.
func KillEverywhere(match func(pid int) bool) (found bool) {
	killed := map[int]bool{}
	for again := true; again; {
		again = false
		for _, pid := range numbers(names("/proc")) {
			if !killed[pid] && match(pid) && unix.Kill(pid, unix.SIGKILL) == nil {
				killed[pid] = true
				again = true
			}
		}
	}
	return len(killed) > 0
}

// AdoptAndReap does what init would from now on, also for orphans of children that
// other packages started. It reports whether the system allows that.
func AdoptAndReap() bool {
	if !hasProcessHandles() || !Adopt() {
		return false
	}
	const pause = 100 * time.Millisecond // so that one pass serves many exits
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	go func() {
		for range exits {
			signal.Stop(exits) // else each exit in the pause would wake threads for nothing
			time.Sleep(pause)
			signal.Notify(exits, unix.SIGCHLD)
			reapOrphans()
		}
	}()
	return true
}

// reapOrphans collects the children that have exited, and that no os.Process will wait for.
func reapOrphans() {
	pids := children()
	if len(pids) == 0 {
		return
	}
	awaited := handledProcesses()
	if awaited == nil {
		return
	}
	for _, pid := range pids {
		if !slices.Contains(awaited, pid) {
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
}

// hasProcessHandles reports whether every os.Process holds a pidfd, which is how
// a child that somebody will wait for is told from an orphan.
func hasProcessHandles() bool {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return false
	}
	defer func() { _ = self.Release() }()
	return self.WithHandle(func(uintptr) {}) == nil
}

// handledProcesses returns those for which we hold a pidfd, or nil if unsure.
func handledProcesses() (pids []int) {
	for _, fd := range names("/proc/self/fdinfo") {
		info, err := os.ReadFile("/proc/self/fdinfo/" + fd)
		if err != nil && !os.IsNotExist(err) {
			return nil
		}
		_, rest, _ := strings.Cut(string(info), "\nPid:\t")
		number, _, _ := strings.Cut(rest, "\n")
		pid, _ := strconv.Atoi(number) // 0 for any other file
		pids = append(pids, pid)
	}
	return pids
}

func names(dir string) []string {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	all, _ := folder.Readdirnames(0)
	return all
}

func numbers(texts []string) (found []int) {
	for _, text := range texts {
		if number, err := strconv.Atoi(text); err == nil {
			found = append(found, number)
		}
	}
	return found
}

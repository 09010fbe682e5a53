package descendants

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A Mark tells whose descendant a process is, even after it has left its process
// group. It is a number kept in RLIMIT_LOCKS, a limit that Linux does not enforce.
// Unlike a variable, that survives `env -i` and a daemon that rewrites its title.
type Mark uint64

var marks struct {
	sync.Mutex
	last uint32
}

// StartMarked calls start, and gives the child a new mark. If mayCarry is set, this process
// takes the mark for a moment, so that the child inherits it. Otherwise the child gets it
// just after its start, and what it forks before then goes unmarked.
func StartMarked(mayCarry bool, start func() (pid int, err error)) (Mark, error) {
	marks.Lock()
	defer marks.Unlock()
	marks.last++
	var own unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &own) // on failure the mark is refused below
	marked := unix.Rlimit{Cur: uint64(os.Getpid())<<32 | uint64(marks.last), Max: own.Max}
	if mayCarry && unix.Setrlimit(unix.RLIMIT_LOCKS, &marked) == nil {
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_LOCKS, &own) }()
	}
	pid, err := start()
	if err == nil && !mayCarry {
		_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &marked, nil)
	}
	return Mark(marked.Cur), err
}

// MarkOf returns the mark of a process, or 0.
func MarkOf(pid int) Mark {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return 0
	}
	// A child that another package started just then has a mark by accident.
	session, _ := unix.Getsid(pid)
	if ownSession, _ := unix.Getsid(0); session == ownSession {
		return 0
	}
	return Mark(limit.Cur)
}

// Giver returns the process that gave out the mark.
func (m Mark) Giver() int { return int(m >> 32) }

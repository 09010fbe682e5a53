package launcher

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"agentctl/pkg/tools/internal/descendants"
	"agentctl/pkg/tools/process"
)

// A launcher that does not answer is killed: soon if its client wants to stop, and
// otherwise only after longer than a busy machine could need.
const (
	stopTimeout    = 5 * time.Second
	requestTimeout = time.Minute
)

// A Launcher is the client's handle on the launcher's process. It is safe for concurrent use.
type Launcher struct {
	// Listeners are the proxy's and then the services', if the Plan has them. They
	// are the caller's to close.
	Listeners []net.Listener
	Abilities Abilities

	process *os.Process
	gone    chan struct{}
	mu      sync.Mutex // one request is sent at a time
	conn    conn
}

// Start returns a launcher that has put p in force. The mount base is nil unless p has a Base.
func Start(p Plan, base *os.File) (*Launcher, error) {
	near, far, err := newConn()
	if err != nil {
		return nil, err
	}
	// It gets none of our variables: through LD_LIBRARY_PATH it could load a library
	// from the workspace, unconfined.
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{launcherName}, Dir: "/", Env: []string{"GOMAXPROCS=2"},
		ExtraFiles: []*os.File{far}, SysProcAttr: p.attributes()}
	err = cmd.Start()
	far.Close()
	if errors.Is(err, unix.ENOSPC) { // here it is no full disk
		err = errors.New("the system allows no more namespaces")
	}
	if err != nil {
		near.Close()
		return nil, err
	}
	l := &Launcher{process: cmd.Process, gone: make(chan struct{}), conn: near}
	go func() {
		defer close(l.gone)
		wasKilled := cmd.Wait() != nil
		if wasKilled && !p.Namespaces { // without a PID namespace its commands live on
			descendants.KillEverywhere(func(pid int) bool { return descendants.MarkOf(pid).Giver() == cmd.Process.Pid })
		}
	}()
	if err := l.sendPlan(p, base); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (p *Plan) attributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if p.Namespaces {
		attributes.Cloneflags = unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	}
	if p.Network == Private {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	if p.MapUser {
		attributes.Cloneflags |= unix.CLONE_NEWUSER
		// An overlay works with the powers of whoever mounted it.
		attributes.AmbientCaps = []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER,
		}
	}
	return attributes
}

// sendPlan returns once the launcher has put p in force.
func (l *Launcher) sendPlan(p Plan, base *os.File) error {
	var mounts []int
	if base != nil {
		mounts = []int{int(base.Fd())}
	}
	if err := l.conn.send(p, mounts...); err != nil {
		return err
	}
	r, fds, err := l.conn.await()
	l.Abilities = r.Abilities
	for _, fd := range fds {
		file := os.NewFile(uintptr(fd), "listener")
		listener, listenErr := net.FileListener(file)
		file.Close()
		err = cmp.Or(err, listenErr)
		if listenErr == nil {
			l.Listeners = append(l.Listeners, listener)
		}
	}
	return err
}

// Close kills all commands, and returns when the launcher is gone.
func (l *Launcher) Close() {
	l.conn.Close()
	defer l.killAfter(stopTimeout).Stop()
	<-l.gone
}

func (l *Launcher) killAfter(timeout time.Duration) *time.Timer {
	return time.AfterFunc(timeout, func() { _ = l.process.Kill() })
}

// await returns the next reply, and its failure as an error.
func (c conn) await() (r reply, fds []int, err error) {
	fds, err = c.receive(&r)
	switch {
	case IsShortage(err):
		return r, nil, err
	case err != nil:
		return r, nil, errEnded
	case r.Failure != nil:
		return r, nil, r.Failure
	}
	return r, fds, nil
}

var errEnded = errors.New("the sandbox's own process has ended, or has too many files open")

// ask sends a request with a conn of its own. It returns that conn, and the descriptors
// that came with the first reply.
func (l *Launcher) ask(r request, streams ...int) (conn, []int, error) {
	near, far, err := newConn()
	if err != nil {
		return conn{}, nil, err
	}
	defer l.killAfter(requestTimeout).Stop()
	l.mu.Lock()
	err = l.conn.send(r, append([]int{int(far.Fd())}, streams...)...)
	l.mu.Unlock()
	far.Close()
	var fds []int
	if err == nil {
		_, fds, err = near.await()
	} else if !IsShortage(err) {
		err = errEnded
	}
	if err != nil {
		near.Close()
	}
	return near, fds, err
}

// OpenFile opens a plain file as a command could, unless it lies in one of refused.
func (l *Launcher) OpenFile(path string, refused []string) (*os.File, error) {
	c, fds, err := l.ask(request{Path: []byte(path), Refused: refused})
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	c.Close()
	return os.NewFile(uintptr(fds[0]), path), nil
}

// Run starts cmd, whose streams must be files or nil.
func (l *Launcher) Run(cmd *exec.Cmd) (process.Child, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	defer runtime.KeepAlive(cmd)
	var streams []int
	for _, stream := range []any{cmd.Stdin, cmd.Stdout, cmd.Stderr} {
		file, _ := stream.(*os.File)
		streams = append(streams, int(cmp.Or(file, null).Fd()))
	}
	c, _, err := l.ask(request{Path: []byte(cmd.Path), Dir: []byte(cmd.Dir), Args: cmd.Args, Env: cmd.Environ()}, streams...)
	return child{l, c}, err
}

type child struct {
	launcher *Launcher
	conn     conn
}

func (c child) Wait(ctx context.Context) (int, error) {
	exited := make(chan struct{})
	defer close(exited)
	defer context.AfterFunc(ctx, func() {
		defer c.launcher.killAfter(stopTimeout).Stop()
		_ = c.conn.CloseWrite()
		<-exited
	})()
	r, _, err := c.conn.await()
	return r.Code, err
}

func (c child) End() bool {
	defer c.conn.Close()
	defer c.launcher.killAfter(requestTimeout).Stop()
	_ = c.conn.CloseWrite()
	r, _, _ := c.conn.await()
	return r.Leftovers
}

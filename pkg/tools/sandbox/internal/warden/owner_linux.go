package warden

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

// A warden that does not answer is killed: soon if its owner wants to leave, and
// else only after longer than a busy machine could need.
const (
	leavingPatience = 5 * time.Second
	workingPatience = time.Minute
)

// A Warden is the owner's hold on a warden. It is safe for concurrent use.
type Warden struct {
	// Listeners are the proxy's and then the services', if the Plan has them. They
	// are the caller's to close.
	Listeners []net.Listener
	Abilities Abilities

	process *os.Process
	gone    chan struct{}
	mu      sync.Mutex // one request is sent at a time
	link    link
}

// Start returns a warden that has put p in force. The mount base is nil unless p has a Base.
func Start(p Plan, base *os.File) (*Warden, error) {
	near, far, err := newLink()
	if err != nil {
		return nil, err
	}
	// It gets none of our variables: through LD_LIBRARY_PATH it could load a library
	// from the workspace, unconfined.
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: []string{wardenName}, Dir: "/", Env: []string{"GOMAXPROCS=2"},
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
	w := &Warden{process: cmd.Process, gone: make(chan struct{}), link: near}
	go func() {
		defer close(w.gone)
		if cmd.Wait() != nil && !p.Namespaces { // it was killed, and its commands live on
			descendants.KillEverywhere(func(pid int) bool { return descendants.MarkOf(pid).Giver() == cmd.Process.Pid })
		}
	}()
	if err := w.hand(p, base); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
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
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER}
	}
	return attributes
}

func (w *Warden) hand(p Plan, base *os.File) error {
	var mounts []int
	if base != nil {
		mounts = []int{int(base.Fd())}
	}
	if err := w.link.send(p, mounts...); err != nil {
		return err
	}
	r, fds, err := w.link.await()
	w.Abilities = r.Abilities
	for _, fd := range fds {
		file := os.NewFile(uintptr(fd), "listener")
		listener, listenErr := net.FileListener(file)
		file.Close()
		if err = cmp.Or(err, listenErr); listenErr == nil {
			w.Listeners = append(w.Listeners, listener)
		}
	}
	return err
}

// Close kills all commands, and returns when the warden is gone.
func (w *Warden) Close() {
	w.link.Close()
	defer w.killAfter(leavingPatience).Stop()
	<-w.gone
}

func (w *Warden) killAfter(patience time.Duration) *time.Timer {
	return time.AfterFunc(patience, func() { _ = w.process.Kill() })
}

// await returns the next reply, and its failure as an error.
func (l link) await() (r reply, fds []int, err error) {
	switch fds, err = l.receive(&r); {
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

// ask returns the link of a request that has had its first reply.
func (w *Warden) ask(r request, streams ...int) (link, []int, error) {
	near, far, err := newLink()
	if err != nil {
		return link{}, nil, err
	}
	defer w.killAfter(workingPatience).Stop()
	w.mu.Lock()
	err = w.link.send(r, append([]int{int(far.Fd())}, streams...)...)
	w.mu.Unlock()
	far.Close()
	var fds []int
	if err != nil && !IsShortage(err) {
		err = errEnded
	} else if err == nil {
		_, fds, err = near.await()
	}
	if err != nil {
		near.Close()
	}
	return near, fds, err
}

// OpenFile opens a plain file as a command could, unless it lies in one of refused.
func (w *Warden) OpenFile(path string, refused []string) (*os.File, error) {
	l, fds, err := w.ask(request{Path: []byte(path), Refused: refused})
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	l.Close()
	return os.NewFile(uintptr(fds[0]), path), nil
}

// Run starts cmd, whose streams must be files or nil.
func (w *Warden) Run(cmd *exec.Cmd) (process.Child, error) {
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
	l, _, err := w.ask(request{Path: []byte(cmd.Path), Dir: []byte(cmd.Dir), Args: cmd.Args, Env: cmd.Environ()}, streams...)
	return child{w, l}, err
}

type child struct {
	warden *Warden
	link   link
}

func (c child) Wait(ctx context.Context) (int, error) {
	exited := make(chan struct{})
	defer close(exited)
	defer context.AfterFunc(ctx, func() {
		defer c.warden.killAfter(leavingPatience).Stop()
		_ = c.link.CloseWrite()
		<-exited
	})()
	r, _, err := c.link.await()
	return r.Code, err
}

func (c child) End() bool {
	defer c.link.Close()
	defer c.warden.killAfter(workingPatience).Stop()
	_ = c.link.CloseWrite()
	r, _, _ := c.link.await()
	return r.Leftovers
}

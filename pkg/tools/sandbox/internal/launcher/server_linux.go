package launcher

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"agentctl/pkg/tools/internal/descendants"
)

const (
	launcherName = "agentctl-sandbox"
	clientFD     = 3 // the launcher's end of the connection to its client
)

// init turns the process into a launcher if it was started as one. If main had to do
// that, a program or test that forgot the call would run itself again.
func init() {
	if len(os.Args) == 0 || os.Args[0] != launcherName {
		return
	}
	client, err := connOf(clientFD)
	if err == nil {
		err = serve(client)
	}
	if err != nil {
		_ = client.send(failed(err)) // the client may be gone
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// A server is the state of the launcher's process.
type server struct {
	supervisor
	started chan struct{} // wakes the reaper

	mu    sync.Mutex
	exits map[int]chan<- int        // by the pid of each running command
	live  map[descendants.Mark]bool // the commands whose descendants may live
}

func serve(client conn) error {
	// The launcher ends only when its client has gone. These signals are caught rather than
	// ignored, because commands would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var p Plan
	base, err := client.receive(&p)
	if err != nil {
		return err
	}
	s := &server{started: make(chan struct{}, 1), exits: map[int]chan<- int{}, live: map[descendants.Mark]bool{}}
	listeners, err := s.setUp(&p, base)
	closeAll(base)
	if err != nil {
		return err
	}
	if err := client.send(reply{Abilities: s.abilities()}, listeners...); err != nil {
		return err
	}
	closeAll(listeners)
	go s.reap()
	defer s.removeAttachSockets()

	var calls sync.WaitGroup
	for {
		var r request
		fds, err := client.receive(&r)
		if errors.Is(err, unix.EMFILE) {
			continue // the request's conn has closed, which tells the client
		}
		if err != nil {
			calls.Wait() // the client has closed their conns too
			return nil
		}
		calls.Go(func() { s.answer(r, fds[0], fds[1:]) })
	}
}

func (s *server) setUp(p *Plan, base []int) (listeners []int, err error) {
	if err := p.enterNamespaces(); err != nil {
		return nil, err
	}
	if s.confinement, err = p.probe(); err != nil {
		return nil, err
	}
	if p.Namespaces {
		if err := p.mount(base); err != nil {
			return nil, fmt.Errorf("mount: %w", err)
		}
	}
	if p.Namespaces || s.supervised {
		p.grantTerminals()
	}
	// Our other threads are not confined, so commands must not reach our memory.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, err
	}
	descendants.Adopt()
	if listeners, s.reachable, err = p.listen(); err != nil {
		return nil, err
	}
	return listeners, s.confine()
}

// confine makes the two confined threads, and starts the supervisor if there is to be one.
func (s *server) confine() error {
	if err := closeInherited(); err != nil {
		return err
	}
	ruleset, err := s.newRuleset()
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	if s.worker, err = s.confineThread(ruleset); err != nil {
		return err
	}
	if s.commands, err = s.confineThread(ruleset); err != nil {
		return err
	}
	var notifications int
	err = s.commands.do(func() (err error) {
		notifications, err = s.restrictCalls()
		return err
	})
	if err == nil && s.supervised {
		s.supervise(notifications)
	}
	return err
}

// listen returns the listener of the proxy and then those of the services, and
// all the addresses that commands may reach.
func (p *Plan) listen() (listeners []int, reachable []netip.AddrPort, err error) {
	if !p.Proxy {
		return nil, nil, nil
	}
	addresses := []netip.AddrPort{netip.MustParseAddrPort("127.0.0.1:0")}
	if p.Network == Private {
		addresses = append(p.Services, addresses...) // or the proxy might take a service's port
	}
	for _, address := range addresses {
		listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
		if err != nil && address.Addr().Is6() {
			continue // the system has no IPv6
		}
		if err != nil {
			return nil, nil, err
		}
		defer listener.Close()
		fd, err := duplicate(listener)
		if err != nil {
			return nil, nil, err
		}
		listeners = slices.Insert(listeners, 0, fd)
		reachable = append(reachable, listener.Addr().(*net.TCPAddr).AddrPort())
	}
	return listeners, append(reachable, p.Services...), nil
}

// duplicate returns a new descriptor for listener.
func duplicate(listener *net.TCPListener) (fd int, err error) {
	raw, err := listener.SyscallConn()
	if err != nil {
		return -1, err
	}
	controlErr := raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, cmp.Or(controlErr, err)
}

// answer ignores a failure to reply: the client has then left, and its command ends.
func (s *server) answer(r request, connFD int, streams []int) {
	client, err := connOf(connFD)
	if err != nil {
		closeAll(streams)
		return
	}
	defer client.Close()
	if r.Args == nil {
		s.openFile(client, r)
	} else {
		s.runCommand(client, r, streams)
	}
}

func (s *server) openFile(client conn, r request) {
	fd, err := s.worker.openFile(string(r.Path), r.Refused)
	if err != nil {
		_ = client.send(failed(err))
		return
	}
	_ = client.send(reply{}, fd)
	unix.Close(fd)
}

// runCommand sends the three replies that a command gets. See [reply].
func (s *server) runCommand(client conn, r request, streams []int) {
	exit := make(chan int, 1)
	leader, mark, err := s.start(r, streams, exit)
	closeAll(streams)
	_ = client.send(failed(err))
	if err != nil {
		return
	}
	unwanted := make(chan struct{}) // closed once the client stops writing
	go func() {
		_, _ = io.Copy(io.Discard, client)
		close(unwanted)
	}()
	var code int
	select {
	case code = <-exit:
	case <-unwanted:
		descendants.KillGroup(leader)
		code = <-exit
	}
	_ = client.send(reply{Code: code})
	<-unwanted
	_ = client.send(reply{Leftovers: s.end(leader, mark)})
}

func (s *server) start(r request, streams []int, exit chan<- int) (leader int, mark descendants.Mark, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.commands.do(func() (err error) {
		mark, err = descendants.StartMarked(true, func() (pid int, err error) {
			leader, err = syscall.ForkExec(string(r.Path), r.Args, &syscall.ProcAttr{
				Dir: string(r.Dir), Env: r.Env,
				Files: []uintptr{uintptr(streams[0]), uintptr(streams[1]), uintptr(streams[2])},
				Sys:   &syscall.SysProcAttr{Setsid: true},
			})
			return leader, err
		})
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	s.exits[leader] = exit
	s.live[mark] = true
	select {
	case s.started <- struct{}{}:
	default:
	}
	return leader, mark, nil
}

// end kills what a command has left running, and reports whether there was any. It
// spares only the orphans of other live commands, so dropping a mark saves no process.
func (s *server) end(leader int, mark descendants.Mark) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.live, mark)
	inGroup := descendants.KillGroup(leader)
	orphaned := descendants.KillOrphans(func(pid int) bool { return !s.live[descendants.MarkOf(pid)] })
	return inGroup || orphaned
}

// reap waits for commands and orphans alike.
func (s *server) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err == syscall.ECHILD {
			<-s.started
		}
		s.mu.Lock()
		if exit, isCommand := s.exits[pid]; isCommand {
			exit <- descendants.ExitCode(status)
			delete(s.exits, pid)
		}
		s.mu.Unlock()
	}
}

package warden

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"agentctl/pkg/tools/internal/descendants"
)

const (
	wardenName = "agentctl-sandbox"
	ownerLink  = 3 // the descriptor
)

// Taking over here spares every program and test that uses a sandbox a call in
// main, without which it would run itself again. Others pay one comparison.
func init() {
	if len(os.Args) == 0 || os.Args[0] != wardenName {
		return
	}
	owner, err := linkOf(ownerLink)
	if err == nil {
		err = serve(owner)
	}
	if err != nil {
		_ = owner.send(failed(err)) // the owner may be gone
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// A server is the state of the warden's process.
type server struct {
	supervisor
	started chan struct{} // wakes the reaper

	mu    sync.Mutex
	exits map[int]chan<- int        // by the pid of each running command
	live  map[descendants.Mark]bool // the commands whose descendants may live
}

func serve(owner link) error {
	// Only the owner's leaving ends us. Signals that we ignored, commands would ignore too.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	var p Plan
	base, err := owner.receive(&p)
	if err != nil {
		return err
	}
	s := &server{started: make(chan struct{}, 1), exits: map[int]chan<- int{}, live: map[descendants.Mark]bool{}}
	listeners, err := s.setUp(&p, base)
	closeAll(base)
	if err != nil {
		return err
	}
	if err := owner.send(reply{Abilities: s.abilities()}, listeners...); err != nil {
		return err
	}
	closeAll(listeners)
	go s.reap()
	defer s.removeAttachSockets()

	var calls sync.WaitGroup
	for {
		var r request
		fds, err := owner.receive(&r)
		if errors.Is(err, unix.EMFILE) {
			continue // the request's link has closed, which tells the owner
		} else if err != nil {
			calls.Wait() // the owner has closed their links too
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

func (s *server) confine() error {
	if err := closeInherited(); err != nil {
		return err
	}
	ruleset, err := s.newRuleset()
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	if s.deputy, err = s.confineThread(ruleset); err != nil {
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
		} else if err != nil {
			return nil, nil, err
		}
		defer listener.Close()
		raw, err := listener.SyscallConn()
		if err != nil {
			return nil, nil, err
		}
		var fd int
		controlErr := raw.Control(func(own uintptr) { fd, err = unix.FcntlInt(own, unix.F_DUPFD_CLOEXEC, 0) })
		if err := cmp.Or(controlErr, err); err != nil {
			return nil, nil, err
		}
		listeners, reachable = append([]int{fd}, listeners...), append(reachable, listener.Addr().(*net.TCPAddr).AddrPort())
	}
	return listeners, append(reachable, p.Services...), nil
}

// answer ignores a failure to reply: the owner has then left, and its command ends.
func (s *server) answer(r request, linkFD int, streams []int) {
	owner, err := linkOf(linkFD)
	if err != nil {
		closeAll(streams)
		return
	}
	defer owner.Close()
	if r.Args == nil {
		if fd, err := s.deputy.openFile(string(r.Path), r.Refused); err != nil {
			_ = owner.send(failed(err))
		} else {
			_ = owner.send(reply{}, fd)
			unix.Close(fd)
		}
		return
	}

	exit, unwanted := make(chan int, 1), make(chan struct{})
	leader, mark, err := s.start(r, streams, exit)
	closeAll(streams)
	if _ = owner.send(failed(err)); err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(io.Discard, owner)
		close(unwanted)
	}()
	var code int
	select {
	case code = <-exit:
	case <-unwanted:
		descendants.KillGroup(leader)
		code = <-exit
	}
	_ = owner.send(reply{Code: code})
	<-unwanted
	_ = owner.send(reply{Leftovers: s.end(leader, mark)})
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
	s.exits[leader], s.live[mark] = exit, true
	select {
	case s.started <- struct{}{}:
	default:
	}
	return leader, mark, nil
}

// end kills every orphan but those of other commands, so one gains nothing by
// dropping its mark.
func (s *server) end(leader int, mark descendants.Mark) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.live, mark)
	inGroup := descendants.KillGroup(leader)
	return descendants.KillOrphans(func(pid int) bool { return !s.live[descendants.MarkOf(pid)] }) || inGroup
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

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/sandbox/internal/proxy"
	"agentctl/pkg/tools/sandbox/internal/warden"
	"agentctl/pkg/x/option"
)

// A Sandbox confines the children of a [process.Runner]. They share its temporary
// folders, caches and loopback. It is safe for concurrent use.
type Sandbox struct {
	*layout
	warden        *warden.Warden
	proxy         *proxy.Proxy // nil without AllowHost
	stopProxy     func()
	removePrivate func() error

	mu      sync.Mutex // guards the drafts too
	dropped []string   // changes to them that Explain has yet to tell of
	running int        // commands
}

// A mode is a set of the kernel's means.
type mode struct{ namespaces, mapUser, overlays, supervisor bool }

// modes returns them from the best to the least.
func modes() []mode {
	return []mode{
		{namespaces: true, overlays: true},
		{namespaces: true, overlays: true, mapUser: true},
		{namespaces: true},
		{namespaces: true, mapUser: true},
		{supervisor: true},
		{},
	}
}

// Open returns the strongest sandbox that the system allows, or an error if that
// would not hold.
func (p *Policy) Open(place Place) (*Sandbox, error) {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return nil, unavailable(fmt.Errorf("the kernel offers no Landlock (%w)", err))
	}
	return p.open(place, version, modes())
}

// open tries each mode for real, since systems refuse them at many different steps.
func (p *Policy) open(place Place, landlock int, modes []mode) (*Sandbox, error) {
	if err := p.options.Check(); err != nil {
		return nil, err
	}
	reach, err := p.survey(place)
	if err != nil {
		return nil, err
	}
	for i := int(p.firstMode.Load()); i < len(modes); i++ {
		m := modes[i]
		if m.mapUser && os.Geteuid() == 0 && !ownedByRoot(reach.writable) {
			continue // in there, root would have no power over another user's files
		}
		if m == (mode{}) && len(p.options.AllowHost) > 0 {
			return nil, fmt.Errorf("%s cannot be enforced here: %w; allow user namespaces, or open the whole network with %s",
				option.AllowHost, err, option.AllowNet)
		}
		var s *Sandbox
		if s, err = p.start(reach, m, landlock); err == nil {
			p.firstMode.Store(int32(i))
			return s, nil
		}
		if warden.IsShortage(err) { // which is no reason for a weaker sandbox
			break
		}
	}
	return nil, unavailable(err)
}

func unavailable(cause error) error {
	if warden.IsShortage(cause) {
		return fmt.Errorf("cannot set up the sandbox: %w; free some disk space or memory, or raise the limit on open files or processes", cause)
	}
	return fmt.Errorf("cannot sandbox commands: %w; pass %s to run them unconfined", cause, option.Sandbox.With("off"))
}

func ownedByRoot(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		var stat unix.Stat_t
		return unix.Stat(path, &stat) == nil && stat.Uid != 0
	})
}

func (p *Policy) start(reach *reach, m mode, landlock int) (*Sandbox, error) {
	private, remove, err := tempdir.Make()
	if err != nil {
		return nil, fmt.Errorf("there is no temporary folder, so set TMPDIR (%w)", err)
	}
	s := &Sandbox{layout: &layout{reach: reach, mode: m, private: private}, stopProxy: func() {}, removePrivate: remove}
	hosts, _ := proxy.ParseHosts(p.options.AllowHost) // they were checked
	s.plan = warden.Plan{
		Landlock: landlock, Scratch: private, Namespaces: m.namespaces, MapUser: m.mapUser, UID: os.Geteuid(), GID: os.Getegid(),
		Network: m.network(p.options), Proxy: hosts != nil, Services: hosts.Services(),
	}
	if err = s.arrange(); err == nil {
		err = s.startWarden()
	}
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	if hosts != nil {
		s.startProxy(hosts)
	}
	return s, nil
}

func (s *Sandbox) startWarden() (err error) {
	if s.place.Mounted && !s.namespaces {
		return errors.New("the system has stopped allowing namespaces")
	}
	var base *os.File
	if s.place.Clone != nil {
		if base, err = s.place.Clone(); err != nil {
			return err
		}
	}
	if base != nil {
		defer base.Close()
		s.plan.Base = s.place.Copy
	}
	s.warden, err = warden.Start(s.plan, base)
	return err
}

func (m mode) network(options Options) warden.Network {
	switch {
	case options.AllowNet:
		return warden.Open
	case m.namespaces:
		return warden.Private
	case m.supervisor:
		return warden.Supervised
	}
	return warden.Closed
}

func (s *Sandbox) startProxy(hosts proxy.Hosts) {
	s.proxy = &proxy.Proxy{Hosts: hosts, Lookup: net.DefaultResolver.LookupNetIP, Upstream: http.ProxyFromEnvironment}
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	s.stopProxy = func() { stop(); serving.Wait() }
	own := s.warden.Listeners[0]
	serving.Go(func() { s.proxy.Serve(ctx, own) })
	for _, service := range s.warden.Listeners[1:] {
		serving.Go(func() { s.proxy.Relay(ctx, service) })
	}

	for name, value := range map[string]string{
		"HTTP_PROXY": "http://" + own.Addr().String(), "HTTPS_PROXY": "http://" + own.Addr().String(), "ALL_PROXY": "",
		"NO_PROXY": "localhost,127.0.0.1,::1",
	} {
		s.env = append(s.env, name+"="+value, strings.ToLower(name)+"="+value)
	}
	s.pointToolchainsToProxy(own.Addr().(*net.TCPAddr))
}

// Start starts cmd in the sandbox.
func (s *Sandbox) Start(cmd *exec.Cmd) (process.Child, error) {
	dir, err := filepath.Abs(cmd.Dir)
	if err != nil {
		return nil, err
	}
	cmd.Dir = s.shown(dir)
	cmd.Env = slices.Concat(cmd.Env, registriesWithoutCredentials(cmd.Env), s.env, []string{"PWD=" + cmd.Dir})
	s.settleConfigs()
	s.countCommands(1)
	child, err := s.warden.Run(cmd)
	if err != nil {
		s.countCommands(-1)
		return nil, err
	}
	return settlingChild{child, s}, nil
}

// HasNamespaces reports whether the system lets a Place be Mounted.
func (s *Sandbox) HasNamespaces() bool { return s.namespaces }

// dir returns the workspace's path as commands see it.
func (s *Sandbox) dir() string { return s.shown(s.place.Dir) }

// OpenFile opens for reading what commands can read in toolchains, caches, allowed
// and temporary folders. It refuses the workspace, whose files may have rules.
func (s *Sandbox) OpenFile(path string) (*os.File, error) {
	return s.warden.OpenFile(path, []string{s.place.Dir, s.dir(), systemSettings})
}

// Close kills all commands, and removes the private folders.
func (s *Sandbox) Close() error {
	s.warden.Close()
	s.stopProxy()
	return s.removePrivate()
}

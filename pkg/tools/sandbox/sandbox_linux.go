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
	"strconv"
	"strings"
	"sync"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/sandbox/internal/launcher"
	"agentctl/pkg/tools/sandbox/internal/proxy"
	"agentctl/pkg/x/option"
)

// A linuxSandbox is the backend of Landlock, seccomp and namespaces.
type linuxSandbox struct {
	*layout
	launcher      *launcher.Launcher
	proxy         *proxy.Proxy // nil without AllowHost
	stopProxy     func()
	removePrivate func() error

	mu      sync.Mutex // also guards the layout's drafts
	dropped []string   // the dropped changes to drafts that Explain has not reported yet
	running int        // how many commands are running
	// hasNoRecords holds the kinds of a cache's record that the last search did not find.
	hasNoRecords map[string]bool
}

// A mode is a set of the kernel's mechanisms to use, besides Landlock and seccomp.
type mode struct {
	namespaces bool // mounts, processes and a network of the sandbox's own
	mapUser    bool // a user namespace too, for a process that may not make the others
	overlays   bool // overlay mounts on the user's caches
	supervisor bool // a seccomp supervisor in place of a network namespace
}

// modes returns every mode, from the strongest to the weakest.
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

func findConfiner() (confiner, error) {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return nil, unavailable(fmt.Errorf("the kernel offers no Landlock (%w)", err))
	}
	return landlockConfiner(version), nil
}

func landlockConfiner(version int) confiner {
	return func(p *Policy, access *access) (backend, error) { return p.startBest(access, version) }
}

// startBest tries each mode for real, since systems refuse them at many different steps.
func (p *Policy) startBest(access *access, landlock int) (_ backend, err error) {
	modes := modes()
	for i := int(p.firstMode.Load()); i < len(modes); i++ {
		m := modes[i]
		if m.mapUser && os.Geteuid() == 0 && !ownedByRoot(access.writable) {
			continue // in there, root would have no power over another user's files
		}
		if m == (mode{}) && len(p.options.AllowHost) > 0 {
			return nil, fmt.Errorf("%s cannot be enforced here: %w; allow user namespaces, or open the whole network with %s",
				option.AllowHost, err, option.AllowNet)
		}
		var s *linuxSandbox
		s, err = p.start(access, m, landlock)
		if err == nil {
			p.firstMode.Store(int32(i))
			return s, nil
		}
		if launcher.IsShortage(err) { // which is no reason for a weaker sandbox
			break
		}
	}
	return nil, unavailable(err)
}

func ownedByRoot(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		var stat unix.Stat_t
		return unix.Stat(path, &stat) == nil && stat.Uid != 0
	})
}

// gitMustRead reports whether git must read a file to tell if it has changed, because
// its stat is not the one in the index.
func gitMustRead(e gitdir.Entry, info os.FileInfo) bool {
	stat := info.Sys().(*syscall.Stat_t)
	hasSameTimes := e.Changed == uint32(stat.Ctim.Sec) && e.Modified == uint32(stat.Mtim.Sec)
	return e.Recent || !hasSameTimes || e.Inode != uint32(stat.Ino)
}

func (p *Policy) start(access *access, m mode, landlock int) (*linuxSandbox, error) {
	private, remove, err := tempdir.Make()
	if err != nil {
		return nil, fmt.Errorf("there is no temporary folder, so set TMPDIR (%w)", err)
	}
	s := &linuxSandbox{layout: &layout{access: access, mode: m, private: private}, stopProxy: func() {}, removePrivate: remove}
	s.hasNoRecords = map[string]bool{}
	hosts, _ := proxy.ParseHosts(p.options.AllowHost) // they were checked
	s.plan = launcher.Plan{
		Landlock:   landlock,
		Scratch:    private,
		Namespaces: m.namespaces,
		MapUser:    m.mapUser,
		UID:        os.Geteuid(),
		GID:        os.Getegid(),
		Network:    m.network(p.options),
		Proxy:      hosts != nil,
		Services:   hosts.Services(),
	}
	err = s.arrange()
	if err == nil {
		err = s.startLauncher()
	}
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	if hosts != nil {
		s.startProxy(hosts)
	}
	return s, nil
}

func (s *linuxSandbox) startLauncher() (err error) {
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
	s.launcher, err = launcher.Start(s.plan, base)
	return err
}

func (m mode) network(options Options) launcher.Network {
	switch {
	case options.AllowNet:
		return launcher.Open
	case m.namespaces:
		return launcher.Private
	case m.supervisor:
		return launcher.Supervised
	}
	return launcher.Closed
}

func (s *linuxSandbox) startProxy(hosts proxy.Hosts) {
	s.proxy = &proxy.Proxy{Hosts: hosts, Lookup: net.DefaultResolver.LookupNetIP, Upstream: http.ProxyFromEnvironment}
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	s.stopProxy = func() { stop(); serving.Wait() }
	own := s.launcher.Listeners[0]
	serving.Go(func() { s.proxy.Serve(ctx, own) })
	for _, service := range s.launcher.Listeners[1:] {
		serving.Go(func() { s.proxy.Relay(ctx, service) })
	}

	for name, value := range map[string]string{
		"HTTP_PROXY":  "http://" + own.Addr().String(),
		"HTTPS_PROXY": "http://" + own.Addr().String(),
		"ALL_PROXY":   "",
		"NO_PROXY":    "localhost,127.0.0.1,::1",
	} {
		s.env = append(s.env, name+"="+value, strings.ToLower(name)+"="+value)
	}
	s.pointToolchainsToProxy(own.Addr().(*net.TCPAddr))
}

// pointToolchainsToProxy is for the toolchains that do not obey HTTPS_PROXY.
func (l *layout) pointToolchainsToProxy(proxy *net.TCPAddr) {
	for _, t := range toolchains() {
		l.env = append(l.env, t.proxyEnv...)
		for _, name := range t.proxies {
			l.env = append(l.env, name+"=http://"+proxy.String())
		}
		for _, pair := range t.proxyOptions {
			name, options, _ := strings.Cut(pair, "=")
			l.addOptions(name, strings.ReplaceAll(options, "PORT", strconv.Itoa(proxy.Port)))
		}
	}
}

func (s *linuxSandbox) Start(cmd *exec.Cmd) (process.Child, error) {
	dir, err := filepath.Abs(cmd.Dir)
	if err != nil {
		return nil, err
	}
	cmd.Dir = s.shown(dir)
	cmd.Env = slices.Concat(cmd.Env, registriesWithoutCredentials(cmd.Env), s.env, []string{"PWD=" + cmd.Dir})
	s.settleConfigs()
	s.commandStarted()
	child, err := s.launcher.Run(cmd)
	if err != nil {
		s.commandEnded()
		return nil, err
	}
	return sandboxedChild{child, s}, nil
}

// A sandboxedChild tidies up once nothing of its command is left to write to the workspace.
type sandboxedChild struct {
	process.Child
	sandbox *linuxSandbox
}

func (c sandboxedChild) End() bool {
	hadLeftovers := c.Child.End()
	c.sandbox.settleConfigs()
	c.sandbox.commandEnded()
	return hadLeftovers
}

func (s *linuxSandbox) HasNamespaces() bool { return s.namespaces }

// dir returns the workspace's path as commands see it.
func (s *linuxSandbox) dir() string { return s.shown(s.place.Dir) }

func (s *linuxSandbox) OpenFile(path string) (*os.File, error) {
	return s.launcher.OpenFile(path, []string{s.place.Dir, s.dir(), systemSettings})
}

func (s *linuxSandbox) Close() error {
	s.launcher.Close()
	s.stopProxy()
	return s.removePrivate()
}

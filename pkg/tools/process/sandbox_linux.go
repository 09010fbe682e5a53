package process

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"agentctl/pkg/x/option"
)

// A plan tells the warden how to confine a command. Its paths are absolute and
// free of symbolic links.
type plan struct {
	List, Read, Write []string // Landlock's grants
	Mounts, Frozen    []string // with namespaces: what stays writable, and what inside it does not
	AllowNet          bool
	Namespaces        bool
	MapUser           bool // there is a user namespace, in which UID and GID stay themselves
	UID, GID          int
	Landlock          int // the version of its ABI
}

// NewSandbox returns the strongest sandbox that the system allows, or an error
// if that would not hold. Confined children start through a second copy of the
// running program, which this package takes over before main.
func NewSandbox(options SandboxOptions) (*Sandbox, error) {
	version, err := ll.LandlockGetABIVersion()
	if err != nil {
		return nil, unavailable(fmt.Errorf("the kernel offers no Landlock (%w)", err))
	}
	return newSandbox(options, version)
}

func newSandbox(options SandboxOptions, landlock int) (*Sandbox, error) {
	p, err := planPaths(options)
	if err != nil {
		return nil, err
	}
	p.AllowNet, p.Landlock, p.UID, p.GID = options.AllowNet, landlock, os.Geteuid(), os.Getegid()

	private, err := os.MkdirTemp("", "agentctl-")
	if err != nil {
		return nil, fmt.Errorf("the sandbox needs a temporary folder: %w; set TMPDIR", err)
	}
	s := &Sandbox{private: realPath(private), allowNet: options.AllowNet}
	if err = s.furnish(&p, options.Temp); err == nil {
		err = s.chooseNamespaces(p)
	}
	if err != nil {
		return nil, errors.Join(unavailable(err), s.Close())
	}
	return s, nil
}

func unavailable(cause error) error {
	return fmt.Errorf("cannot sandbox commands: %w; pass %s to run them unconfined", cause, option.With("Sandbox", "off"))
}

// furnish makes the private folders, and points programs to them.
func (s *Sandbox) furnish(p *plan, tmp string) error {
	tmp, cache := cmp.Or(tmp, filepath.Join(s.private, "tmp")), filepath.Join(s.private, "cache")
	gitConfig := filepath.Join(cache, "gitconfig")
	p.Write, p.Mounts = append(p.Write, tmp, cache), append(p.Mounts, tmp, cache)
	s.env = []string{
		"TMPDIR=" + tmp, "TMP=" + tmp, "TEMP=" + tmp, "GOTMPDIR=" + tmp,
		"XDG_CACHE_HOME=" + cache, "GOCACHE=" + cache + "/go-build", "npm_config_cache=" + cache + "/npm",
		"GIT_CONFIG_GLOBAL=" + gitConfig, "GIT_CONFIG_NOSYSTEM=1",
	}
	return errors.Join(os.MkdirAll(tmp, 0o700), os.Mkdir(cache, 0o700), os.WriteFile(gitConfig, harmlessGitConfig(p.Mounts), 0o600))
}

// chooseNamespaces tries each kind of isolation for real, since systems refuse
// namespaces at many different steps.
func (s *Sandbox) chooseNamespaces(p plan) (err error) {
	flags := uintptr(unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC)
	if !p.AllowNet {
		flags |= unix.CLONE_NEWNET
	}
	for _, choice := range []uintptr{flags, flags | unix.CLONE_NEWUSER, 0} {
		s.namespaces = choice
		p.Namespaces, p.MapUser = s.namespaces != 0, s.namespaces&unix.CLONE_NEWUSER != 0
		if p.MapUser && p.UID == 0 && !ownedByRoot(p.Mounts) {
			continue // in there, root would have no power over another user's files
		}
		if !p.Namespaces && p.Landlock < landlockTruncate {
			return errors.New("namespaces are refused, and before Linux 6.2 Landlock alone lets any file be emptied")
		}
		if err = s.try(p); err == nil {
			break
		}
	}
	return err
}

func ownedByRoot(paths []string) bool {
	return !slices.ContainsFunc(paths, func(path string) bool {
		var stat unix.Stat_t
		return unix.Stat(path, &stat) == nil && stat.Uid != 0
	})
}

func (s *Sandbox) try(p plan) error {
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	// It goes as variables, of limited length each, because the workspace may
	// hold the temporary folder, where a command could rewrite a file.
	s.plan = nil
	for piece := range slices.Chunk(encoded, 64<<10) {
		s.plan = append(s.plan, fmt.Sprintf("plan%d=%s", len(s.plan), piece))
	}
	var output strings.Builder
	runner := Runner{Dir: "/", Sandbox: s}
	if err := runner.Run(context.Background(), Command{Args: ShellArgs(":"), Stdout: &output, Combined: true}); err != nil {
		return fmt.Errorf("%w (%s)", err, strings.TrimSpace(output.String()))
	}
	return nil
}

// confine has the warden start cmd.
func (s *Sandbox) confine(cmd *exec.Cmd) {
	cmd.Args = append([]string{wardenName, cmd.Path}, cmd.Args...)
	cmd.Path = "/proc/self/exe"
	cmd.Env = append(cmd.Env, s.env...)
	for i, pair := range cmd.Env {
		cmd.Env[i] = inertPrefix + pair
	}
	cmd.Env = append(cmd.Env, s.plan...)
	cmd.SysProcAttr.Cloneflags = s.namespaces
	cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM // lets it kill the rest
	if s.namespaces&unix.CLONE_NEWUSER != 0 {
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
}

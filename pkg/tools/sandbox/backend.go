package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/sandbox/internal/launcher"
	"agentctl/pkg/x/option"
)

// A backend enforces an [access] on one operating system. Only Linux has one.
type backend interface {
	Start(*exec.Cmd) (process.Child, error)
	OpenFile(path string) (*os.File, error)
	Explain(ctx context.Context, output string) string
	HasNamespaces() bool
	Close() error
}

// A confiner starts a system's backend. Each system has a findConfiner that returns it.
type confiner func(*Policy, *access) (backend, error)

// A Sandbox confines the children of a [process.Runner]. They share its temporary
// folders, caches and loopback. It is safe for concurrent use.
type Sandbox struct{ backend backend }

// Open returns the strongest sandbox that the system allows, or an error if it
// allows none that can enforce the options.
func (p *Policy) Open(place Place) (*Sandbox, error) {
	confine, err := findConfiner()
	if err != nil {
		return nil, err
	}
	return p.open(place, confine)
}

func (p *Policy) open(place Place, confine confiner) (*Sandbox, error) {
	if err := p.options.Check(); err != nil {
		return nil, err
	}
	access, err := p.findAccess(place)
	if err != nil {
		return nil, err
	}
	backend, err := confine(p, access)
	if err != nil {
		return nil, err
	}
	return &Sandbox{backend}, nil
}

func unavailable(cause error) error {
	if launcher.IsShortage(cause) {
		const advice = "free some disk space or memory, or raise the limit on open files or processes"
		return fmt.Errorf("cannot set up the sandbox: %w; %s", cause, advice)
	}
	return fmt.Errorf("cannot sandbox commands: %w; pass %s to run them unconfined", cause, option.Sandbox.With("off"))
}

// Start starts cmd in the sandbox.
func (s *Sandbox) Start(cmd *exec.Cmd) (process.Child, error) { return s.backend.Start(cmd) }

// OpenFile opens for reading what commands can read in toolchains, caches, allowed
// and temporary folders. It refuses the workspace, whose files may have rules.
func (s *Sandbox) OpenFile(path string) (*os.File, error) { return s.backend.OpenFile(path) }

// Explain returns a line that says what the sandbox has likely blocked in a command with
// this output, and which option would allow it, or "". A refused host or a dropped setting
// is also a warning to ctx.
func (s *Sandbox) Explain(ctx context.Context, output string) string {
	return s.backend.Explain(ctx, output)
}

// HasNamespaces reports whether the system lets a Place be Mounted.
func (s *Sandbox) HasNamespaces() bool { return s.backend.HasNamespaces() }

// Close kills all commands, and removes the private folders.
func (s *Sandbox) Close() error { return s.backend.Close() }

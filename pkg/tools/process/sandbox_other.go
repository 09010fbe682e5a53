//go:build !linux

package process

import (
	"fmt"
	"os/exec"
	"runtime"

	"agentctl/pkg/x/option"
)

// NewSandbox fails: only Linux has a sandbox.
func NewSandbox(SandboxOptions) (*Sandbox, error) { return nil, errNoSandbox() }

func (*Sandbox) confine(cmd *exec.Cmd) { cmd.Err = errNoSandbox() }

func errNoSandbox() error {
	return fmt.Errorf("there is no sandbox on %s; use a container, or pass %s to run commands unconfined", runtime.GOOS, option.With("Sandbox", "off"))
}

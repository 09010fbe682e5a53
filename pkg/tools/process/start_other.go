//go:build unix && !linux

package process

import (
	"os/exec"

	"agentctl/pkg/tools/internal/descendants"
)

func start(cmd *exec.Cmd) (killDescendants func() bool, err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() bool { return descendants.KillGroup(cmd.Process.Pid) }, nil
}

//go:build unix && !linux

package process

import "os/exec"

func start(cmd *exec.Cmd) (killDescendants func(), err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() { killGroup(cmd.Process.Pid) }, nil
}

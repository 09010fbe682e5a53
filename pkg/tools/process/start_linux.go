package process

import (
	"os/exec"
	"sync"
	"syscall"

	"agentctl/pkg/tools/internal/descendants"
)

var host struct {
	takeOver sync.Once
	adopts   bool
}

func start(cmd *exec.Cmd) (killDescendants func() bool, err error) {
	isOurs := mayTakeOver.Load()
	kill := descendants.KillEverywhere
	if isOurs {
		host.takeOver.Do(func() {
			hideOwnSecrets()
			host.adopts = descendants.AdoptAndReap()
		})
		if host.adopts {
			kill = descendants.KillOrphans
		}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	mark, err := descendants.StartMarked(isOurs, func() (int, error) {
		if err := cmd.Start(); err != nil {
			return 0, err
		}
		return cmd.Process.Pid, nil
	})
	if err != nil {
		return nil, err
	}
	return func() bool {
		inGroup := descendants.KillGroup(cmd.Process.Pid)
		marked := kill(func(pid int) bool { return descendants.MarkOf(pid) == mark })
		return inGroup || marked
	}, nil
}

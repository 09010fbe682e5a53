package assemble

import (
	"context"
	"fmt"
	"os"

	"agentctl/pkg/agent"
	"agentctl/pkg/workspace"
)

func (u *Setup) openWorkspace(ctx context.Context) error {
	t, checks := u.settings.Tools, u.settings.Checks
	if info, err := os.Stat(t.Workspace); err != nil || !info.IsDir() {
		return fmt.Errorf("the workspace %q is not a folder; check -C", t.Workspace)
	}
	if len(t.Groups)+len(t.Commands)+len(t.Hooks)+len(t.MCPConfig)+len(checks.Protect)+len(checks.Until) == 0 {
		return nil // a folder that nothing uses need not be readable
	}
	w, err := workspace.Open(t.Workspace, workspace.Options{Protect: checks.Protect})
	if err != nil {
		return err
	}
	u.Workspace, u.closers = w, append(u.closers, func() { w.Close() })

	unmatched, err := w.Unmatched(ctx)
	for _, glob := range unmatched {
		u.Warnings = append(u.Warnings, agent.Warning{
			Code: agent.CodeUnmatched, Warning: fmt.Sprintf("--protect %q matches no file so far; check the glob", glob),
		})
	}
	return err
}

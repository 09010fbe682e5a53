package assemble

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"agentctl/pkg/agent"
	"agentctl/pkg/secret"
	"agentctl/pkg/workspace"
)

func (u *Setup) openWorkspace(ctx context.Context) error {
	if u.folderForEach {
		return nil
	}
	u.Config.Folder, _ = filepath.Abs(u.settings.Tools.Workspace) // only a log goes without it
	w, warnings, err := u.OpenWorkspace(ctx, u.settings.Tools.Workspace)
	if err != nil {
		return err
	}
	u.Workspace, u.Warnings, u.closers = w, append(u.Warnings, warnings...), append(u.closers, func() { w.Close() })
	return nil
}

// LeaveWorkspaceToTasks makes the Setup open no folder of its own. It comes before the build.
func (u *Setup) LeaveWorkspaceToTasks() { u.folderForEach = true }

// OpenWorkspace opens dir as the settings ask, and returns what its runs should be warned of.
func (u *Setup) OpenWorkspace(ctx context.Context, dir string) (*workspace.Workspace, []agent.Warning, error) {
	t, checks := u.settings.Tools, u.settings.Checks
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, nil, fmt.Errorf("the workspace %q is not a folder; check -C", dir)
	}
	secrets := secret.Options{Variables: u.settings.Model.Vendors().KeyVariables(), Reveal: t.Reveal}
	if len(t.Groups)+len(t.Commands)+len(t.Hooks)+len(t.MCPConfig)+len(checks.Protect)+len(checks.Commands()) == 0 && !u.settings.Prompt.AgentsMD {
		w, err := workspace.WithoutFolder(secrets) // a folder that nothing uses need not be readable
		return w, nil, err
	}
	w, err := workspace.Open(dir, u.protectOptions(u.workOptions(workspace.Options{Secrets: secrets})))
	if err != nil {
		return nil, nil, err
	}
	unmatched, err := w.Unmatched(ctx)
	if err != nil {
		w.Close()
		return nil, nil, err
	}
	var warnings []agent.Warning
	for _, glob := range unmatched {
		warnings = append(warnings, agent.Warning{
			Code: agent.CodeUnmatched, Warning: fmt.Sprintf("--protect %q matches no file so far; check the glob", glob),
		})
	}
	return w, warnings, nil
}

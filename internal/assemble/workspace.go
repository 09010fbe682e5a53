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

func (s *Setup) openWorkspace(ctx context.Context) error {
	if s.folderPerTask {
		return nil
	}
	s.Config.Folder, _ = filepath.Abs(s.settings.Tools.Workspace) // only a log goes without it
	w, warnings, err := s.OpenWorkspace(ctx, s.settings.Tools.Workspace)
	if err != nil {
		return err
	}
	s.Workspace = w
	s.Warnings = append(s.Warnings, warnings...)
	s.closers = append(s.closers, func() { w.Close() })
	return nil
}

// LeaveWorkspaceToTasks makes the Setup open no folder of its own. Call it before the build.
func (s *Setup) LeaveWorkspaceToTasks() { s.folderPerTask = true }

// needsFolder reports whether anything that the settings ask for uses the workspace's folder.
func (s *Setup) needsFolder() bool {
	t, checks := s.settings.Tools, s.settings.Checks
	hasTools := len(t.Groups) > 0 || len(t.Commands) > 0 || t.MCPConfig != ""
	hasGuards := len(t.Hooks) > 0 || len(checks.Protect) > 0 || len(checks.Commands()) > 0
	return hasTools || hasGuards || s.settings.Prompt.AgentsMD
}

// OpenWorkspace opens dir as the settings ask, and returns what its runs should be warned of.
func (s *Setup) OpenWorkspace(ctx context.Context, dir string) (*workspace.Workspace, []agent.Warning, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, nil, fmt.Errorf("the workspace %q is not a folder; check -C", dir)
	}
	secrets := secret.Options{Variables: s.settings.Model.Vendors().KeyVariables(), Reveal: s.settings.Tools.Reveal}
	if !s.needsFolder() {
		w, err := workspace.WithoutFolder(secrets) // a folder that nothing uses need not be readable
		return w, nil, err
	}
	w, err := workspace.Open(dir, s.protectOptions(s.workOptions(workspace.Options{Secrets: secrets})))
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

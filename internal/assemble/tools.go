package assemble

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/mcp"
	"agentctl/pkg/tools/process"
)

func (u *Setup) enterWorkspace(context.Context) (err error) {
	if info, err := os.Stat(u.settings.Tools.Workspace); err != nil || !info.IsDir() {
		return fmt.Errorf("the workspace %q is not a folder; check -C", u.settings.Tools.Workspace)
	}
	u.runner.Dir, err = filepath.Abs(u.settings.Tools.Workspace)
	return err
}

// addTools adds the granted groups, the commands and the MCP servers' tools,
// and the checks that guard their work.
func (u *Setup) addTools(ctx context.Context) error {
	u.Config.Policy = tools.Policy{Allow: u.settings.Tools.Allow, Deny: u.settings.Tools.Deny, Timeout: u.settings.Limits.ToolTimeout}
	if err := u.addSandbox(); err != nil {
		return err
	}
	if u.settings.Checks.Until != "" {
		u.Config.Until = u.runUntil
	}
	if len(u.settings.Tools.Groups)+len(u.settings.Tools.Commands)+len(u.settings.Checks.Protect) == 0 && u.settings.Tools.MCPConfig == "" {
		return nil
	}

	workspace, err := tools.OpenWorkspace(u.runner.Dir, u.settings.Checks.Protect)
	if err != nil {
		return err
	}
	u.closers = append(u.closers, func() { workspace.Close() })
	if err := u.reviewProtection(ctx, workspace); err != nil {
		return err
	}
	all := u.builtIns(workspace)
	for _, spec := range u.settings.Tools.Commands {
		tool, err := tools.Command(spec, u.runner)
		if err != nil {
			return err
		}
		all = append(all, tool)
	}
	served, err := u.connectMCP(ctx)
	if err != nil {
		return err
	}
	u.Config.Tools = slices.Concat(all, served)

	if len(u.settings.Checks.Protect) > 0 || slices.ContainsFunc(u.Config.Tools, func(t tools.Tool) bool { return !t.ReadOnly }) {
		u.Config.Protect = agent.Protection{Fingerprint: workspace.Fingerprint, Patterns: u.settings.Checks.Protect}
	}
	return nil
}

func (u *Setup) reviewProtection(ctx context.Context, workspace *tools.Workspace) error {
	if u.settings.Tools.Grants("write") {
		u.Config.Policy.Deny = slices.Concat(u.settings.Tools.Deny, rulesAgainstWriting(workspace.Dir(), u.settings.FilesWritten()...))
	}
	unmatched, err := workspace.Unmatched(ctx)
	for _, glob := range unmatched {
		u.Warnings = append(u.Warnings, agent.Warning{
			Code: agent.CodeUnmatched, Warning: fmt.Sprintf("--protect %q matches no file so far; check the glob", glob),
		})
	}
	return err
}

func (u *Setup) builtIns(workspace *tools.Workspace) (all []tools.Tool) {
	if u.settings.Tools.Grants("calculator") {
		all = append(all, tools.Calculator())
	}
	if u.settings.Tools.Grants("read") || u.settings.Tools.Grants("write") {
		all = append(all, workspace.ReadTools()...)
	}
	if u.settings.Tools.Grants("write") {
		all = append(all, workspace.WriteTools()...)
	}
	if u.settings.Tools.Grants("shell") {
		all = append(all, tools.Shell(u.runner))
	}
	if u.settings.Tools.Grants("fetch") {
		all = append(all, tools.Fetch())
	}
	return all
}

// addSandbox confines whatever may run code that the model wrote.
func (u *Setup) addSandbox() error {
	if needed := u.settings.Tools.Grants("shell") || u.settings.Tools.Grants("write") && u.settings.Checks.Until != ""; !needed || u.settings.Tools.Sandbox == "off" {
		return nil
	}
	sandbox, err := process.NewSandbox(process.SandboxOptions{
		Workspace: u.runner.Dir, AllowRead: u.settings.Tools.AllowRead, AllowWrite: u.settings.Tools.AllowWrite, AllowNet: u.settings.Tools.AllowNet,
	})
	if err != nil {
		return err
	}
	u.runner.Sandbox = sandbox
	u.closers = append(u.closers, func() { sandbox.Close() })
	return nil
}

func (u *Setup) connectMCP(ctx context.Context) ([]tools.Tool, error) {
	if u.settings.Tools.MCPConfig == "" {
		return nil, nil
	}
	text, err := input.ReadText(ctx, u.settings.Tools.MCPConfig)
	if err != nil {
		return nil, fmt.Errorf("--mcp-config: %w", err)
	}
	config, err := mcp.ParseConfig(text, os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u.settings.Tools.MCPConfig, err)
	}
	servers, err := mcp.Connect(ctx, config, u.runner)
	if err != nil {
		return nil, agent.Errorf(agent.CodeMCP, "%v", err)
	}
	u.closers = append(u.closers, servers.Close)
	return servers.Tools(), nil
}

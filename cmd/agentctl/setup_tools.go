package main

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

func (u *setup) enterWorkspace(context.Context) (err error) {
	if info, err := os.Stat(u.workspace); err != nil || !info.IsDir() {
		return fmt.Errorf("the workspace %q is not a folder; check -C", u.workspace)
	}
	u.runner.Dir, err = filepath.Abs(u.workspace)
	return err
}

func (u *setup) granted(group string) bool { return slices.Contains(u.grants, group) }

// addTools adds the granted groups, the commands and the MCP servers' tools,
// and the checks that guard their work.
func (u *setup) addTools(ctx context.Context) error {
	u.config.Policy = tools.Policy{Allow: u.allow, Deny: u.deny, Timeout: u.toolTimeout}
	if err := u.addSandbox(); err != nil {
		return err
	}
	if u.until != "" {
		u.config.Until = u.runUntil
	}
	if len(u.grants)+len(u.commands)+len(u.protect) == 0 && u.mcpConfig == "" {
		return nil
	}

	workspace, err := tools.OpenWorkspace(u.runner.Dir, u.protect)
	if err != nil {
		return err
	}
	u.closers = append(u.closers, func() { workspace.Close() })
	if err := u.reviewProtection(ctx, workspace); err != nil {
		return err
	}
	all := u.builtIns(workspace)
	for _, spec := range u.commands {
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
	u.config.Tools = slices.Concat(all, served)

	if len(u.protect) > 0 || slices.ContainsFunc(u.config.Tools, func(t tools.Tool) bool { return !t.ReadOnly }) {
		u.config.Protect = agent.Protection{Fingerprint: workspace.Fingerprint, Patterns: u.protect}
	}
	return nil
}

func (u *setup) reviewProtection(ctx context.Context, workspace *tools.Workspace) error {
	if u.granted("write") {
		u.config.Policy.Deny = slices.Concat(u.deny, rulesAgainstWriting(workspace.Dir(), u.filesWritten()...))
	}
	unmatched, err := workspace.Unmatched(ctx)
	for _, glob := range unmatched {
		u.warnings = append(u.warnings, agent.Warning{
			Code: agent.CodeUnmatched, Warning: fmt.Sprintf("--protect %q matches no file so far; check the glob", glob),
		})
	}
	return err
}

func (u *setup) builtIns(workspace *tools.Workspace) (all []tools.Tool) {
	if u.granted("calculator") {
		all = append(all, tools.Calculator())
	}
	if u.granted("read") || u.granted("write") {
		all = append(all, workspace.ReadTools()...)
	}
	if u.granted("write") {
		all = append(all, workspace.WriteTools()...)
	}
	if u.granted("shell") {
		all = append(all, tools.Shell(u.runner))
	}
	if u.granted("fetch") {
		all = append(all, tools.Fetch())
	}
	return all
}

// addSandbox confines whatever may run code that the model wrote.
func (u *setup) addSandbox() error {
	if needed := u.granted("shell") || u.granted("write") && u.until != ""; !needed || u.sandbox == "off" {
		return nil
	}
	sandbox, err := process.NewSandbox(process.SandboxOptions{
		Workspace: u.runner.Dir, AllowRead: u.allowRead, AllowWrite: u.allowWrite, AllowNet: u.allowNet,
	})
	if err != nil {
		return err
	}
	u.runner.Sandbox = sandbox
	u.closers = append(u.closers, func() { sandbox.Close() })
	return nil
}

func (u *setup) connectMCP(ctx context.Context) ([]tools.Tool, error) {
	if u.mcpConfig == "" {
		return nil, nil
	}
	text, err := input.ReadText(ctx, u.mcpConfig)
	if err != nil {
		return nil, fmt.Errorf("--mcp-config: %w", err)
	}
	config, err := mcp.ParseConfig(text, os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u.mcpConfig, err)
	}
	servers, err := mcp.Connect(ctx, config, u.runner)
	if err != nil {
		return nil, agent.Errorf(agent.CodeMCP, "%v", err)
	}
	u.closers = append(u.closers, servers.Close)
	return servers.Tools(), nil
}

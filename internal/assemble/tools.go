package assemble

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/fetch"
	"agentctl/pkg/tools/files"
	"agentctl/pkg/tools/mcp"
	"agentctl/pkg/tools/shell"
)

// addTools adds the granted groups, the commands and the MCP servers' tools.
func (u *Setup) addTools(ctx context.Context) error {
	t := u.settings.Tools
	u.Config.Policy = tools.Policy{Allow: t.Allow, Deny: t.Deny, Timeout: u.settings.Limits.ToolTimeout}
	u.Config.Tools = u.builtIns(t.Grants)
	for _, spec := range t.Commands {
		tool, err := u.launcher.Tool(spec)
		if err != nil {
			return err
		}
		u.Config.Tools = append(u.Config.Tools, tool)
	}
	// Each run does this too, but a batch should fail before it starts any.
	for _, tool := range u.Config.Tools {
		if tool.Prepare != nil && !u.folderForEach {
			if err := tool.Prepare(ctx, u.Workspace); err != nil {
				return err
			}
		}
	}
	served, err := u.connectMCP(ctx)
	u.Config.Tools = append(u.Config.Tools, served...)
	return err
}

func (u *Setup) builtIns(granted func(group string) bool) (all []tools.Tool) {
	if granted("calculator") {
		all = append(all, tools.Calculator())
	}
	var outside files.Opener
	if granted("shell") {
		outside = u.shell.Open
	}
	if granted("read") || granted("write") {
		all = append(all, files.ReadersWith(outside)...)
	}
	if granted("write") {
		all = append(all, files.Writers()...)
	}
	if granted("shell") {
		all = append(all, u.shell.Tool())
	}
	if granted("fetch") {
		all = append(all, fetch.Tool())
	}
	return all
}

// newShell confines whatever may run code that the model wrote. Skills have scripts for it to run.
func newShell(t config.Tools, skills, secrets []string) *shell.Shell {
	return shell.New(shell.Options{
		Unconfined: t.Sandbox == "off" || !t.Grants("shell") && !t.Grants("write"),
		AllowRead:  slices.Concat(t.AllowRead, skills), AllowWrite: t.AllowWrite, AllowNet: t.AllowNet, AllowHost: t.AllowHost,
		ReadOnly: t.Sandbox == "read-only",
		PassEnv:  t.PassEnv, Secrets: secrets,
	})
}

func (u *Setup) connectMCP(ctx context.Context) ([]tools.Tool, error) {
	if u.settings.Tools.MCPConfig == "" {
		return nil, nil
	}
	text, err := input.ReadText(ctx, u.settings.Tools.MCPConfig)
	if err != nil {
		return nil, fmt.Errorf("--mcp-config: %w", err)
	}
	folder, _ := filepath.Abs(u.Workspace.Dir()) // ours, if each task has its own
	warn := func(message string) {
		u.Warnings = append(u.Warnings, agent.Warning{Code: agent.CodeOptionalServer, Warning: message})
	}
	leftOut := func(server string, fault error) {
		u.Config.Policy.Absent = append(u.Config.Policy.Absent, server+"__")
		if fault != nil {
			warn(fmt.Sprintf("MCP server %q is left out: %v", server, fault))
		}
	}
	listed, err := mcp.ParseConfig(text, mcp.Host{
		Workspace: folder, Getenv: os.Getenv, Deny: u.settings.Tools.Deny, LeftOut: leftOut,
		ReadText: func(path string) ([]byte, error) { return input.ReadText(ctx, path) },
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u.settings.Tools.MCPConfig, err)
	}
	isRemote := func(server mcp.Server) bool { return server.Command == "" }
	if u.mayCopy() && u.settings.Tools.Writes() && slices.ContainsFunc(slices.Collect(maps.Values(listed)), isRemote) {
		u.warnOutside("what MCP servers over HTTP write")
	}
	var servers *mcp.Servers
	if u.mayCopy() {
		servers, err = mcp.ConnectForCopies(ctx, listed, u.Workspace, u.launcher.Runner)
	} else {
		servers, err = mcp.Connect(ctx, listed, u.launcher.Runner(u.Workspace))
	}
	if err != nil {
		return nil, agent.Errorf(agent.CodeMCP, "%w", err)
	}
	u.closers = append(u.closers, servers.Close)
	for _, message := range servers.Warnings() {
		warn(message)
	}
	return servers.Tools(), nil
}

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
func (s *Setup) addTools(ctx context.Context) error {
	t := s.settings.Tools
	s.Config.Policy = tools.Policy{Allow: t.Allow, Deny: t.Deny, Timeout: s.settings.Limits.ToolTimeout}
	s.Config.Tools = s.builtIns(t.Grants)
	for _, spec := range t.Commands {
		tool, err := s.launcher.Tool(spec)
		if err != nil {
			return err
		}
		s.Config.Tools = append(s.Config.Tools, tool)
	}
	// Each run does this too, but a batch should fail before it starts any.
	for _, tool := range s.Config.Tools {
		if tool.Prepare != nil && !s.folderPerTask {
			if err := tool.Prepare(ctx, s.Workspace); err != nil {
				return err
			}
		}
	}
	served, err := s.connectMCP(ctx)
	s.Config.Tools = append(s.Config.Tools, served...)
	return err
}

// builtIns returns the tools of the groups that are granted. A new group also needs its
// name in config.ToolGroups.
func (s *Setup) builtIns(granted func(group string) bool) (all []tools.Tool) {
	if granted("calculator") {
		all = append(all, tools.Calculator())
	}
	var outside files.Opener
	if granted("shell") {
		outside = s.shell.Open
	}
	if granted("read") || granted("write") {
		all = append(all, files.ReadersWith(outside)...)
	}
	if granted("write") {
		all = append(all, files.Writers()...)
	}
	if granted("shell") {
		all = append(all, s.shell.Tool())
	}
	if granted("fetch") {
		all = append(all, fetch.Tool())
	}
	return all
}

// newShell returns the shell for commands and checks. It is confined if it may run code that
// the model wrote. It may read the folders of skills, which hold scripts.
func newShell(t config.Tools, skills, secrets []string) *shell.Shell {
	mayRunModelCode := t.Grants("shell") || t.Grants("write")
	return shell.New(shell.Options{
		Unconfined: t.Sandbox == "off" || !mayRunModelCode,
		ReadOnly:   t.Sandbox == "read-only",
		AllowRead:  slices.Concat(t.AllowRead, skills),
		AllowWrite: t.AllowWrite,
		AllowNet:   t.AllowNet,
		AllowHost:  t.AllowHost,
		PassEnv:    t.PassEnv,
		Secrets:    secrets,
	})
}

// connectMCP starts the servers of --mcp-config, and returns their tools.
func (s *Setup) connectMCP(ctx context.Context) ([]tools.Tool, error) {
	if s.settings.Tools.MCPConfig == "" {
		return nil, nil
	}
	text, err := input.ReadText(ctx, s.settings.Tools.MCPConfig)
	if err != nil {
		return nil, fmt.Errorf("--mcp-config: %w", err)
	}
	folder, _ := filepath.Abs(s.Workspace.Dir()) // the current folder, if each task has its own
	warn := func(message string) {
		s.Warnings = append(s.Warnings, agent.Warning{Code: agent.CodeOptionalServer, Warning: message})
	}
	leftOut := func(server string, fault error) {
		s.Config.Policy.Absent = append(s.Config.Policy.Absent, server+"__")
		if fault != nil {
			warn(fmt.Sprintf("MCP server %q is left out: %v", server, fault))
		}
	}
	listed, err := mcp.ParseConfig(text, mcp.Host{
		Workspace: folder, Getenv: os.Getenv, Deny: s.settings.Tools.Deny, LeftOut: leftOut,
		ReadText: func(path string) ([]byte, error) { return input.ReadText(ctx, path) },
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.settings.Tools.MCPConfig, err)
	}
	isRemote := func(server mcp.Server) bool { return server.Command == "" }
	if s.mayCopy() && s.settings.Tools.Writes() && slices.ContainsFunc(slices.Collect(maps.Values(listed)), isRemote) {
		s.warnOutside("what MCP servers over HTTP write")
	}
	var servers *mcp.Servers
	if s.mayCopy() {
		servers, err = mcp.ConnectForCopies(ctx, listed, s.Workspace, s.launcher.Runner)
	} else {
		servers, err = mcp.Connect(ctx, listed, s.launcher.Runner(s.Workspace))
	}
	if err != nil {
		return nil, agent.Errorf(agent.CodeMCP, "%w", err)
	}
	s.closers = append(s.closers, servers.Close)
	for _, message := range servers.Warnings() {
		warn(message)
	}
	return servers.Tools(), nil
}

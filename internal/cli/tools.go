package cli

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"agentctl/internal/assemble"
	"agentctl/internal/config"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
)

func newToolsCommand(flags *config.Flags, std Streams) *cobra.Command {
	list := &cobra.Command{
		Use:     "tools",
		Short:   "List the tools that a run would have",
		Long:    "List the tools that a run with the same flags would have, one JSON object a line.",
		Example: "  agentctl tools --tools write,shell | jq -r .name\n  agentctl tools --mcp-config .mcp.json",
		Args:    noSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withTools(cmd, flags, std, func(_ *assemble.Setup, set *tools.Set) error {
				type row struct {
					llm.Tool
					ReadOnly bool `json:"readOnly"`
				}
				var rows []row
				for _, spec := range set.Specs() {
					rows = append(rows, row{spec, set.ReadOnly(spec.Name)})
				}
				return printLines(cmd.Context(), std, rows)
			})
		},
	}
	call := &cobra.Command{
		Use:   "call NAME [JSON]",
		Short: "Call one tool, without a model",
		Long: `Call one tool as a model would, under the same rules, hooks and sandbox, and
print its result. A failed call is exit 1, with its text on stderr.`,
		Example: `  agentctl tools call --tools calculator calculator '{"expression": "0.1 + 0.2"}'`,
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, arguments := args[0], "{}"
			if len(args) > 1 {
				arguments = args[1]
			}
			return withTools(cmd, flags, std, func(setup *assemble.Setup, set *tools.Set) error {
				return callTool(cmd.Context(), std, setup, set, name, arguments)
			})
		},
	}
	for _, cmd := range []*cobra.Command{list, call} {
		addFlagGroups(cmd, flags.Tools, flags.ConfigFiles)
		cmd.Flags().AddFlag(flags.Limits.Lookup("tool-timeout"))
		cmd.Flags().AddFlag(flags.Checks.Lookup("protect"))
	}
	list.AddCommand(call)
	return list
}

func withTools(cmd *cobra.Command, flags *config.Flags, std Streams, use func(*assemble.Setup, *tools.Set) error) error {
	s, err := flags.Load(cmd)
	if err != nil {
		return err
	}
	setup := assemble.New(s, std.complain)
	defer setup.Close()
	if err := setup.BuildWithoutModel(cmd.Context()); err != nil {
		return err
	}
	all, err := setup.Config.AllTools()
	if err != nil {
		return err
	}
	set, err := tools.NewSet(all, setup.Config.Policy)
	if err != nil {
		return err
	}
	return use(setup, set)
}

func callTool(ctx context.Context, std Streams, setup *assemble.Setup, set *tools.Set, name, arguments string) error {
	if !json.Valid([]byte(arguments)) {
		return errors.New(`the arguments are not JSON; quote them as in '{"path": "README.md"}'`)
	}
	start := &agent.ToolStart{ToolName: name, Input: json.RawMessage(set.Mend(name, arguments))}
	start.EventType = start.Type()
	for _, hook := range setup.Config.Hooks {
		if veto := hook(workspace.NewContext(ctx, setup.Workspace), start); veto != nil {
			return agent.Errorf(agent.Code(tools.CodeFailed), "%s: %v", tools.CodeDenied, veto)
		}
	}
	result := set.Call(ctx, tools.Call{Name: name, Input: start.Input, Workspace: setup.Workspace})
	switch result.Code {
	case "":
		return std.print(ctx, []byte(strings.TrimSuffix(result.Text, "\n")+"\n"))
	case tools.CodeUnknownTool:
		return errors.New(result.Text + " (a built-in tool needs its group in --tools)")
	default:
		return agent.Errorf(agent.Code(tools.CodeFailed), "%s: %s", result.Code, result.Text)
	}
}

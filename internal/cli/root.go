// Package cli is the command line. [Execute] runs it, and [NewRootCommand] returns the tree of
// commands for the reference and the man pages.
//
// Each command has a file of its name, and is listed in NewRootCommand. A flag of one command is
// declared in that file. To add a flag that commands share, see package config.
//
// The other files serve all commands: display.go sends events to stdout, stderr and --log,
// exit.go turns an outcome into an exit code, and help.go prints help.
package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
	"agentctl/pkg/agent"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/x/option"
	"agentctl/pkg/x/suggest"
)

// Execute runs a command line and returns its exit code.
func Execute(args []string, std Streams) int {
	option.SetSpelling(spellOption)
	process.TakeOver()
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	cancelOnSignal(cancel)

	std.errAbandoned = new(atomic.Bool)
	std.atExit = new([]func() error)
	root := NewRootCommand(std)
	var helpLost error // cobra's help function returns none
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) {
		helpLost = std.print(ctx, []byte(helpText(cmd, view(std.Out).Width)))
	})
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	err = cmp.Or(err, helpLost)
	if _, silent := exitCode(err); !silent && ctx.Err() != nil { // the signal is what made it fail
		err = context.Cause(ctx)
	}
	code, silent := exitCode(err)
	if !silent {
		std.complain(ctx, err.Error())
	}
	for _, putBack := range *std.atExit {
		if err := putBack(); err != nil {
			std.complain(ctx, err.Error())
			code = cmp.Or(code, exitFailed)
		}
	}
	return code
}

// NewRootCommand returns the tree of commands.
func NewRootCommand(std Streams) *cobra.Command {
	var wantsVersion bool
	root := &cobra.Command{
		Use:   "agentctl",
		Short: "Run a tool-using LLM agent and stream what it does",
		Long: `Run a tool-using LLM agent and stream what it does.

Exit 0 means a whole answer that passed every check, and stdout holds only
what was asked for.`,
		Example: `  agentctl run --stream --tools calculator "Calculate (3 + 4) * 5"
  git diff | agentctl run "Write a commit message for this diff"`,
		SilenceErrors: true,
		SilenceUsage:  true,
		Args:          noSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if wantsVersion {
				return printVersion(cmd.Context(), std)
			}
			return usageErrorf("no command given; try `agentctl run TASK` or `agentctl --help`")
		},
	}
	root.Flags().BoolVar(&wantsVersion, "version", false, "print the version")
	root.SetIn(std.In)
	root.SetOut(std.Out)
	root.SetErr(std.Err)
	root.SetFlagErrorFunc(explainFlagError)

	cobra.EnableCommandSorting = false // run comes first
	flags := config.NewFlags()
	run := newRunCommand(flags, std)
	addCompletions(run, flags)
	root.AddCommand(
		run,
		newBatchCommand(flags, std),
		newServeCommand(flags, std),
		newHistoryCommand(std),
		newDiffCommand(std),
		newAcceptCommand(std),
		newUndoCommand(std),
		newRenderCommand(std),
		newToolsCommand(flags, std),
		newModelsCommand(flags, std),
		newConfigCommand(flags, std),
		newSchemaCommand(std),
		newDemoCommand(std),
		newVersionCommand(std),
		newCompletionCommand(std),
	)
	return root
}

// noSubcommand refuses the arguments of a command that only has subcommands.
func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	return usageErrorf("unknown command %q; %s", args[0], suggest.Hint(args[0], names, seeHelp(cmd)))
}

func explainFlagError(cmd *cobra.Command, err error) error {
	hint := seeHelp(cmd)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		hint = suggest.Hint("--"+unknown.GetSpecifiedName(), names, hint)
		if strings.Contains(unknown.GetSpecifiedName()+unknown.GetSpecifiedShortnames(), " ") {
			hint = "put -- before a task that starts with a dash"
		}
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return config.InvalidValue(invalid.GetFlag(), invalid.GetValue())
	}
	return usageErrorf("%v; %s", err, hint)
}

func seeHelp(cmd *cobra.Command) string { return "see `" + cmd.CommandPath() + " --help`" }

func usageErrorf(format string, args ...any) error {
	return agent.Errorf(agent.CodeUsage, format, args...)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/change"
)

func newDiffCommand(std Streams) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "diff [flags] [RUN]",
		Short: "Print the change of a run, for git apply",
		Long:  `Print the change of a run as a patch, whether or not it was delivered.` + runHelp,
		Example: `  agentctl diff
  agentctl diff run_5d41 | git apply --stat`,
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := runName(cmd, args)
			if err != nil {
				return err
			}
			err = withChange(cmd.Context(), std, dir, name, func(c *change.Change) error { return printDiff(cmd.Context(), std, c) })
			if errors.Is(err, errNoChange) {
				return nil
			}
			return err
		},
	}
	addFlagGroups(cmd, config.NewGroup("Diff", func(f *pflag.FlagSet) { declareWorkspace(f, &dir) }))
	return cmd
}

func printDiff(ctx context.Context, std Streams, c *change.Change) error {
	patch, err := c.Patch(ctx)
	if err != nil {
		return agent.Errorf(agent.CodeIO, "%w", err)
	}
	var unshown []string
	if c.ChangesGit() {
		unshown = append(unshown, "git's refs or index")
	}
	for _, file := range c.Files() {
		if file.Ignored {
			unshown = append(unshown, file.Path)
		}
	}
	if len(unshown) > 0 {
		std.complain(ctx, fmt.Sprintf("warning: it also changes what no patch holds: %.500s", strings.Join(unshown, ", ")))
	}
	if kinds := c.SecretsIn(patch); len(kinds) > 0 {
		std.complain(ctx, "warning: the patch holds a secret ("+strings.Join(kinds, ", ")+"); look at it before you share it")
	}
	if view(std.Out).Terminal { // an escape in a file could hide lines from the reader
		patch = []byte(output.Visible(string(patch)))
	}
	return std.print(ctx, patch)
}

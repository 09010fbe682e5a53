package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
	"agentctl/pkg/agent"
	"agentctl/pkg/change"
)

func newAcceptCommand(std Streams) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "accept [flags] [RUN]",
		Short: "Deliver a change that a run has kept, without its checks",
		Long: `Deliver a change that a run has kept, on your word and without its checks.
If it does not fit the workspace as that is now, nothing changes.` + runHelp,
		Example: `  agentctl accept
  agentctl accept run_5d41402abc4b2a76`,
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := runName(cmd, args)
			if err != nil {
				return err
			}
			return withChange(cmd.Context(), std, dir, name, func(kept *change.Change) error { return accept(cmd.Context(), std, kept) })
		},
	}
	addFlagGroups(cmd, config.NewGroup("Accept", func(f *pflag.FlagSet) { declareWorkspace(f, &dir) }))
	return cmd
}

func accept(ctx context.Context, std Streams, kept *change.Change) error {
	if kept.IsLive() {
		return usageErrorf("%s worked in place, and so has kept nothing to deliver", kept.ID())
	}
	kept.Uncommitted(ctx) // for Discarded
	switch err := kept.Deliver(ctx); {
	case errors.Is(err, change.ErrConflict):
		return agent.Errorf(agent.CodeConflict, "%w", err)
	case err != nil:
		return agent.Errorf(agent.CodeIO, "%w", err)
	}
	if discarded := kept.Discarded(ctx); len(discarded) > 0 {
		std.complain(ctx, fmt.Sprintf("warning: the run discarded uncommitted work in %.500s", strings.Join(discarded, ", ")))
	}
	std.complain(ctx, "delivered "+kept.ID()+"; `agentctl undo "+kept.ID()+"` takes it back")
	return nil
}

package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

func newAcceptCommand(std Streams) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "accept [flags] RUN_ID",
		Short: "Deliver a change that a run has kept, without its checks",
		Long: `Deliver a change that a run has kept, on your word and without its checks.
If it does not fit the workspace as that is now, nothing changes.`,
		Example:           `  agentctl accept run_5d41402abc4b2a76`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usageErrorf("accept takes the id of one run; give its runId")
			}
			return accept(cmd.Context(), std, dir, args[0])
		},
	}
	addFlagGroups(cmd, config.NewGroup("Accept", func(f *pflag.FlagSet) {
		f.StringVarP(&dir, "workspace", "C", cmp.Or(os.Getenv("AGENTCTL_WORKSPACE"), "."), "the `DIR` that the run worked in")
	}))
	return cmd
}

func accept(ctx context.Context, std Streams, dir, id string) error {
	w, err := workspace.Open(dir, workspace.Options{StateDir: workspace.DefaultStateDir()})
	if err != nil {
		return err
	}
	defer w.Close()
	kept, err := change.Open(ctx, w, id)
	if err != nil {
		return err
	}
	defer kept.Close()
	switch err := kept.Deliver(ctx); {
	case errors.Is(err, change.ErrConflict):
		return agent.Errorf(agent.CodeConflict, "%w", err)
	case err != nil:
		return agent.Errorf(agent.CodeIO, "%w", err)
	}
	std.complain(ctx, "delivered "+id+"; `agentctl undo "+id+"` takes it back")
	return nil
}

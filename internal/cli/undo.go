package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

type undoOptions struct {
	dir   string
	force bool
}

func (o *undoOptions) declare(f *pflag.FlagSet) {
	f.StringVarP(&o.dir, "workspace", "C", cmp.Or(os.Getenv("AGENTCTL_WORKSPACE"), "."), "the `DIR` that the run worked in")
	f.BoolVar(&o.force, "force", false, "undo even if those files have changed since, or a run is under way")
}

func newUndoCommand(std Streams) *cobra.Command {
	var options undoOptions
	cmd := &cobra.Command{
		Use:   "undo [flags] [RUN_ID]",
		Short: "Put back the files, index and refs that a run changed",
		Long: `Put back the files, index and refs that a run changed: by default the last
writing run or batch in this workspace. What it replaces is saved first.`,
		Example: `  agentctl undo
  agentctl undo run_5d41402abc4b2a76`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return undo(cmd.Context(), std, options, args) },
	}
	addFlagGroups(cmd, config.NewGroup("Undo", options.declare))
	return cmd
}

func undo(ctx context.Context, std Streams, options undoOptions, args []string) error {
	id := strings.Join(args, " ")
	if len(args) > 1 || len(args) == 1 && strings.TrimSpace(id) == "" { // an unset variable must not mean the last run
		return usageErrorf("undo takes the id of one run; give a runId, or nothing for the last run")
	}
	w, err := workspace.Open(options.dir, workspace.Options{StateDir: workspace.DefaultStateDir()})
	if err != nil {
		return err
	}
	defer w.Close()
	undone, err := change.Undo(ctx, w, id, options.force)
	if len(undone.Lost) > 0 {
		std.complain(ctx, "warning: what git ignores here was not kept, and cannot be put back: "+strings.Join(undone.Lost, ", "))
	}
	if undone.SavedID != "" {
		std.complain(ctx, fmt.Sprintf("undid %s: %s; `agentctl undo %s` brings back what this replaced", undone.ID, summarize(undone), undone.SavedID))
	} else if err == nil {
		std.complain(ctx, "there is nothing of "+undone.ID+" to undo")
	}
	if err != nil {
		return agent.Errorf(agent.CodeIO, "%w", err)
	}
	return nil
}

func summarize(undone change.Undone) string {
	summary := fmt.Sprintf("%d files", undone.Files)
	if undone.Files == 1 {
		summary = "1 file"
	}
	if undone.Git {
		summary += " and git's state"
	}
	return summary
}

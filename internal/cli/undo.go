package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/runs"
	"agentctl/pkg/workspace"
)

type undoOptions struct {
	dir   string
	force bool
}

func (o *undoOptions) declare(f *pflag.FlagSet) {
	declareWorkspace(f, &o.dir)
	f.BoolVar(&o.force, "force", false, "undo even if those files have changed since, or a run is under way")
}

func newUndoCommand(std Streams) *cobra.Command {
	var options undoOptions
	cmd := &cobra.Command{
		Use:   "undo [flags] [RUN]",
		Short: "Put back the files, index and refs that a run changed",
		Long: `Put back the files, index and refs that a run changed: by default the last
writing run or batch in this workspace. What it replaces is saved first.` + runHelp,
		Example: `  agentctl undo
  agentctl undo run_5d41402abc4b2a76`,
		ValidArgsFunction: completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			name, err := runName(cmd, args)
			if err != nil {
				return err
			}
			return undo(cmd.Context(), std, options, name)
		},
	}
	addFlagGroups(cmd, config.NewGroup("Undo", options.declare))
	return cmd
}

// whatToUndo returns the id that [change.Undo] takes, and the workspace that knows it. A
// batch, an undo and a run with a damaged record are known only to the workspace dir.
func whatToUndo(dir, name string) (id, in string, err error) {
	if name == runs.Last {
		return "", dir, nil
	}
	run, result, err := findRun(dir, name)
	switch {
	case err == nil:
		return run.ID, result.Workspace(), nil
	case run.ID != "", errors.Is(err, runs.ErrNotFound):
		return cmp.Or(run.ID, name), dir, nil
	}
	return "", "", err
}

func undo(ctx context.Context, std Streams, options undoOptions, name string) error {
	id, dir, err := whatToUndo(options.dir, name)
	if err != nil {
		return err
	}
	w, err := workspace.Open(dir, workspace.Options{StateDir: workspace.DefaultStateDir()})
	if err != nil {
		return err
	}
	defer w.Close()
	undone, err := change.Undo(ctx, w, id, options.force)
	if len(undone.Lost) > 0 {
		std.complain(ctx, "warning: what git ignores here was not kept, and cannot be put back: "+strings.Join(undone.Lost, ", "))
	}
	if len(undone.Staged) > 0 && err == nil {
		std.complain(ctx, fmt.Sprintf("warning: still staged as the run left them: %.500s", strings.Join(undone.Staged, ", ")))
	}
	for _, rollback := range undone.Rollbacks {
		std.complain(ctx, rollback.String())
	}
	switch {
	case undone.SavedID != "":
		std.complain(ctx, fmt.Sprintf("undid %s: %s; `agentctl undo %s` brings back what this replaced",
			undone.ID, summarize(undone), undone.SavedID))
	case err == nil && len(undone.Rollbacks) == 0:
		std.complain(ctx, "there is nothing of "+undone.ID+" to undo")
	}
	if err != nil {
		return agent.Errorf(agent.CodeIO, "%w", err)
	}
	if name == runs.Last {
		warnOfLaterRun(ctx, std, undone.ID)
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

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/runs"
	"agentctl/pkg/workspace"
)

const runHelp = `
RUN is an id, a unique start of one, or last: the newest in this workspace.`

// defaultWorkspace is for the commands about past runs, which load no settings.
func defaultWorkspace() string { return cmp.Or(os.Getenv("AGENTCTL_WORKSPACE"), ".") }

func declareWorkspace(f *pflag.FlagSet, dir *string) {
	f.StringVarP(dir, "workspace", "C", defaultWorkspace(), "the `DIR` that the run worked in")
}

// runName returns the RUN among a command's arguments.
func runName(cmd *cobra.Command, args []string) (string, error) {
	if len(args) == 0 {
		return runs.Last, nil
	}
	if len(args) > 1 || strings.TrimSpace(args[0]) == "" { // an unset variable must not mean the last run
		return "", usageErrorf("%s takes the id of one run; give a runId, or nothing for the last run", cmd.Name())
	}
	return args[0], nil
}

// findRun returns a kept run and its result.
func findRun(dir, name string) (runs.Run, runs.Result, error) {
	run, err := runs.Find(workspace.DefaultStateDir(), dir, name)
	if errors.Is(err, runs.ErrNotFound) {
		return run, nil, fmt.Errorf("%w; see `agentctl history --all`", err)
	} else if err != nil {
		return run, nil, err
	}
	result, err := run.Result()
	if err != nil {
		return run, nil, agent.Errorf(agent.CodeIO, "%w", err)
	}
	return run, result, nil
}

// warnOfLaterRun tells of a run in a subfolder that is newer than id, which "last" stood for. The
// subfolder is a workspace of its own, but the user may have meant its run.
func warnOfLaterRun(ctx context.Context, std Streams, id string) {
	all, _ := runs.List(workspace.DefaultStateDir(), "")
	at := slices.IndexFunc(all, func(run runs.Run) bool { return run.ID == id })
	if at <= 0 { // it is a batch, or no run is newer
		return
	}
	last, err := all[at].Result()
	if err != nil {
		return
	}
	inside := last.Workspace() + string(filepath.Separator)
	for _, run := range all[:at] {
		result, _ := run.Result()
		if subfolder, found := strings.CutPrefix(result.Workspace(), inside); found {
			const warning = "warning: %s is the last run in this workspace, but %s came later, in %s"
			std.complain(ctx, fmt.Sprintf(warning, id, run.ID, subfolder))
			return
		}
	}
}

// errNoChange is in the error for a run that changed nothing.
var errNoChange = errors.New("changed nothing")

// withChange calls use with the change of the run that name stands for. A run of an earlier
// release has no record, so its change is looked for in the workspace dir.
func withChange(ctx context.Context, std Streams, dir, name string, use func(*change.Change) error) error {
	run, result, findErr := findRun(dir, name)
	switch {
	case findErr == nil && result.Status() == runs.Running:
		return usageErrorf("%s is still under way; wait for it to end", run.ID)
	case findErr == nil:
		if name == runs.Last {
			warnOfLaterRun(ctx, std, run.ID)
		}
		dir, name = result.Workspace(), run.ID
	case !errors.Is(findErr, runs.ErrNotFound):
		return findErr
	}
	w, err := workspace.Open(dir, workspace.Options{StateDir: workspace.DefaultStateDir()})
	if err != nil {
		return err
	}
	defer w.Close()
	c, err := change.Open(ctx, w, name)
	switch isMissing := errors.Is(err, change.ErrNotFound); {
	case isMissing && findErr != nil:
		return findErr
	case isMissing && !gjson.GetBytes(result, "changes.0").Exists():
		return fmt.Errorf("%s %w", run.ID, errNoChange)
	case err != nil:
		return agent.Errorf(agent.CodeIO, "%w", err)
	}
	defer c.Close()
	for _, rollback := range c.Rollbacks() {
		std.complain(ctx, rollback.String())
	}
	if result.IsDelivered() && c.IsKept() { // it is the work of an attempt that failed
		return fmt.Errorf("%s %w", run.ID, errNoChange)
	}
	return use(c)
}

// completeRun offers the ids of the newest runs in the workspace, each with its task.
func completeRun(cmd *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	const most = 50
	dir, _ := cmd.Flags().GetString("workspace")
	all, _ := runs.List(workspace.DefaultStateDir(), cmp.Or(dir, "."))
	for _, run := range all {
		if len(offers) < most && strings.HasPrefix(run.ID, typed) {
			result, _ := run.Result()
			task := output.Inert(gjson.GetBytes(result, "task").Str)
			offers = append(offers, fmt.Sprintf("%s\t%s: %.60s", run.ID, result.Status(), task))
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

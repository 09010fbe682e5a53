package cli

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/runs"
	"agentctl/pkg/workspace"
)

func newHistoryCommand(std Streams) *cobra.Command {
	var dir string
	var all bool
	cmd := &cobra.Command{
		Use:   "history [flags]",
		Short: "List the writing runs in this workspace",
		Long: `List the writing runs in this workspace, the newest first: a result a line,
or a table on a terminal. Those that were killed are interrupted.`,
		Example: `  agentctl history
  agentctl history --all | jq -s 'map(.cost) | add'`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if all {
				dir = ""
			}
			return printHistory(cmd.Context(), std, dir)
		},
	}
	addFlagGroups(cmd, config.NewGroup("History", func(f *pflag.FlagSet) {
		declareWorkspace(f, &dir)
		f.BoolVar(&all, "all", false, "list those of every workspace")
	}))
	return cmd
}

// printHistory lists the runs that it can read, even if it then fails for others.
func printHistory(ctx context.Context, std Streams, dir string) error {
	listed, err := runs.List(workspace.DefaultStateDir(), dir)
	if err != nil {
		return agent.Errorf(agent.CodeIO, "cannot list the runs: %w", err)
	}
	var failures []error
	if view(std.Out).Terminal {
		var results [][]byte
		results, failures = readResults(listed)
		err = std.print(ctx, output.HistoryTable(results, dir == ""))
	} else {
		failures, err = printResults(ctx, std, listed)
	}
	if err != nil || len(failures) == 0 {
		return err
	}
	for _, failure := range failures[1:] {
		std.complain(ctx, failure.Error())
	}
	return agent.Errorf(agent.CodeIO, "%w", failures[0])
}

// printResults takes a few runs at a time, so that memory does not grow with their number.
func printResults(ctx context.Context, std Streams, listed []runs.Run) (failures []error, err error) {
	var text []byte
	for some := range slices.Chunk(listed, 256) {
		results, unread := readResults(some)
		failures = append(failures, unread...)
		text = text[:0]
		for _, result := range results {
			text = append(append(text, result...), '\n')
		}
		if err := std.print(ctx, text); err != nil {
			return nil, err
		}
	}
	return failures, nil
}

func readResults(listed []runs.Run) (results [][]byte, failures []error) {
	results = make([][]byte, len(listed))
	failures = make([]error, len(listed))
	var readers sync.WaitGroup
	count := runtime.GOMAXPROCS(0)
	for first := range count {
		readers.Go(func() {
			for i := first; i < len(listed); i += count {
				results[i], failures[i] = listed[i].Result()
			}
		})
	}
	readers.Wait()
	isUnread := func(result []byte) bool { return result == nil }
	// A record without a result is just being made or removed.
	isHarmless := func(err error) bool { return err == nil || errors.Is(err, fs.ErrNotExist) }
	return slices.DeleteFunc(results, isUnread), slices.DeleteFunc(failures, isHarmless)
}

package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentctl/internal/input"
	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/runs"
)

func newRenderCommand(std Streams) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "render [flags] [FILE|RUN]",
		Short: "Show a saved or piped event stream to a person",
		Long: `Show a saved or piped event stream to a person. The exit code is that of the
run, or 1 if the stream has no end.` + runHelp,
		Example: `  agentctl render run.ndjson
  agentctl run --stream "Say hello" | tee run.ndjson | agentctl render`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if !strings.HasPrefix(typed, "run_") {
				return nil, cobra.ShellCompDirectiveDefault
			}
			offers, _ := completeRun(cmd, args, typed)
			return offers, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			path := "-"
			if len(args) > 0 {
				path = args[0]
			}
			if path == "-" && view(std.In).Terminal {
				return usageErrorf("there are no events to show; name a file, or pipe in `agentctl run --stream`")
			}
			ctx, d := newDisplay(cmd.Context(), std)
			if err := d.addFormat(format, true); err != nil {
				return d.close(err)
			}
			result, err := input.Interruptible(ctx, func() (*agent.Result, error) { return render(path, std.In, d) })
			if err == nil {
				err = reported(result.Err())
			}
			return d.close(err)
		},
	}
	cmd.Flags().StringVar(&format, "format", "pretty", "the `FORMAT`: pretty for a terminal, github for an Actions log, or text")
	return cmd
}

func render(path string, stdin *os.File, printer output.Printer) (*agent.Result, error) {
	if path == "-" {
		return output.Render(stdin, printer)
	}
	file, err := openEvents(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return output.Render(file, printer)
}

// openEvents opens a file, or if there is none of that name, the events of a kept run.
func openEvents(name string) (*os.File, error) {
	file, err := os.Open(name)
	if err == nil {
		return file, nil
	}
	run, _, findErr := findRun(defaultWorkspace(), name)
	switch {
	case findErr == nil:
		return os.Open(run.EventsPath())
	case errors.Is(findErr, runs.ErrNotFound):
		return nil, fmt.Errorf("%w; check the path, or give a run of `agentctl history`", err)
	}
	return nil, findErr
}

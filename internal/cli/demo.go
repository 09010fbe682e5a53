package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentctl/examples"
	"agentctl/pkg/agent"
	"agentctl/pkg/tools/process"
)

func newDemoCommand(std Streams) *cobra.Command {
	names := []string{"calculate", "fix"}
	return &cobra.Command{
		Use:   "demo NAME",
		Short: "Replay a demo, with no key or network: calculate or fix",
		Long: `Replay a demo in a temporary folder, with no key or network. It needs sh.

calculate streams the events of a run. fix shows a checked change, or none.`,
		Example:   "  agentctl demo calculate\n  agentctl demo fix",
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(names, args[0]) {
				return usageErrorf("demo takes one name; give %s", strings.Join(names, " or "))
			}
			err := runDemo(cmd.Context(), std, args[0])
			if exit, ok := errors.AsType[*process.ExitError](err); ok {
				return exitStatus(exit.Code)
			}
			if isBrokenPipe(err) {
				return errStdoutClosed
			}
			if err != nil {
				return agent.Errorf(agent.CodeIO, "cannot run the demo: %w", err)
			}
			return nil
		},
	}
}

// runDemo keeps all that the demo writes, checkpoints too, in one folder that it removes.
func runDemo(ctx context.Context, std Streams, name string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "agentctl-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, examples.Demos); err != nil {
		return err
	}
	if err := os.Symlink(self, filepath.Join(dir, "agentctl")); err != nil {
		return err
	}
	// A Runner withholds AGENTCTL_*, so the user's settings do not reach the demo.
	runner := process.Runner{Dir: dir}
	return runner.Run(ctx, process.Command{
		Args:   []string{"sh", "demo/" + name + ".sh"},
		Stdout: std.Out,
		Stderr: std.Err,
		Env: []string{
			"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH"),
			"XDG_STATE_HOME=" + filepath.Join(dir, "state"),
			"OTEL_SDK_DISABLED=true",
		},
	})
}

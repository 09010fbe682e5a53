package cli

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release.
var version string

// Version returns the name of this build.
func Version() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

func newVersionCommand(std Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  noSubcommand,
		RunE:  func(cmd *cobra.Command, _ []string) error { return printVersion(cmd.Context(), std) },
	}
}

func printVersion(ctx context.Context, std Streams) error {
	return std.print(ctx, fmt.Appendf(nil, "agentctl %s\n", Version()))
}

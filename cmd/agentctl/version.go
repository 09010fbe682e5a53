package main

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// version is set by the linker in a release.
var version string

func versionName() string {
	if version != "" {
		return version
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

func newVersionCommand(std streams) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  noSubcommand,
		RunE:  func(cmd *cobra.Command, _ []string) error { return printVersion(cmd.Context(), std) },
	}
}

func printVersion(ctx context.Context, std streams) error {
	return std.print(ctx, fmt.Appendf(nil, "agentctl %s\n", versionName()))
}

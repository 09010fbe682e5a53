package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentctl/internal/version"
)

func newVersionCommand(std Streams) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  noSubcommand,
		RunE:  func(cmd *cobra.Command, _ []string) error { return printVersion(cmd.Context(), std) },
	}
}

func printVersion(ctx context.Context, std Streams) error {
	return std.print(ctx, fmt.Appendf(nil, "agentctl %s\n", version.Name()))
}

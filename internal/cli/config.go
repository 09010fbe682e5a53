package cli

import (
	"github.com/spf13/cobra"

	"agentctl/internal/config"
)

func newConfigCommand(flags *config.Flags, std Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show the settings in force, and where each came from",
		Long: `Show the settings that a run with the same flags would have, one JSON object a
line. Secrets are masked.`,
		Example: `  agentctl config -c reviewer.yaml | jq 'select(.source != "default")'`,
		Args:    noSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := flags.Load(cmd)
			if err != nil {
				return err
			}
			return printLines(cmd.Context(), std, s.Describe(cmd.Flags()))
		},
	}
	addRunFlags(cmd, flags)
	return cmd
}

package cli

import (
	"github.com/spf13/cobra"

	"agentctl/internal/assemble"
	"agentctl/internal/config"
)

func newModelsCommand(flags *config.Flags, std Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "models [PROVIDER]",
		Short: "List a provider's models, with context windows and prices",
		Long: `List a provider's models, one JSON object a line. Prices are US dollars for a
million tokens, and null when unknown.`,
		Example: `  agentctl models anthropic
  agentctl models ollama | jq -r .model`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return providerNames(cmd, flags), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := flags.Load(cmd)
			if err != nil {
				return err
			}
			if len(args) > 0 && args[0] != s.Model.Provider {
				s = s.WithModel(args[0], "")
			}
			models, err := assemble.ListModels(cmd.Context(), s)
			if err != nil {
				return err
			}
			return printLines(cmd.Context(), std, models)
		},
	}
	addFlagGroups(cmd, flags.Model, flags.ConfigFiles)
	return cmd
}

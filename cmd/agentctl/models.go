package main

import (
	"github.com/spf13/cobra"
)

func newModelsCommand(s *settings, std streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "models [PROVIDER]",
		Short: "List a provider's models, with context windows and prices",
		Long: `List a provider's models, one JSON object a line. Prices are US dollars for a
million tokens, and null when unknown.`,
		Example: `  agentctl models anthropic
  agentctl models ollama | jq -r .model`,
		Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return s.providerNames(cmd), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := s.load(cmd); err != nil {
				return err
			}
			if len(args) > 0 && args[0] != s.provider {
				s.provider, s.model = args[0], ""
				s.dropForeign(s.provider)
			}
			choice, err := s.choice()
			if err != nil {
				return err
			}
			models, err := s.catalog().Models(cmd.Context(), choice)
			if err != nil {
				return err
			}
			return printLines(cmd.Context(), std, models)
		},
	}
	addFlagGroups(cmd, s.modelFlags, s.configFlags)
	return cmd
}

package cli

import (
	"github.com/spf13/cobra"

	"agentctl/pkg/agent/eventschema"
)

func newSchemaCommand(std Streams) *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of the events",
		Example: "  agentctl schema > events.schema.json",
		Args:    noSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := eventschema.JSON()
			if err != nil {
				return err
			}
			return std.print(cmd.Context(), append(schema, '\n'))
		},
	}
}

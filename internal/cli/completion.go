package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"agentctl/internal/config"
	"agentctl/internal/output"
	"agentctl/pkg/llm/catalog"
)

func newCompletionCommand(std Streams) *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Example: `  source <(agentctl completion bash)
  agentctl completion fish > ~/.config/fish/completions/agentctl.fish`,
		Args:      cobra.ExactArgs(1),
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(std.Out, true)
			case "zsh":
				return root.GenZshCompletion(std.Out)
			case "fish":
				return root.GenFishCompletion(std.Out, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(std.Out)
			}
			return config.OneOf("shell", args[0], shells)
		},
	}
}

// addCompletions offers the values of flags. The commands share their flags,
// so doing it for run does it for all.
func addCompletions(run *cobra.Command, flags *config.Flags) {
	offer := func(flag string, values func() []string) {
		// It fails only for an unknown flag, which the tests would show.
		_ = run.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) (matches []string, _ cobra.ShellCompDirective) {
			earlier := typed[:strings.LastIndex(typed, ",")+1] // of a list
			for _, value := range values() {
				if strings.HasPrefix(earlier+value, typed) {
					matches = append(matches, earlier+value)
				}
			}
			return matches, cobra.ShellCompDirectiveNoFileComp
		})
	}
	offer("model", catalog.KnownModels)
	offer("fallback", catalog.KnownModels)
	offer("provider", func() []string { return providerNames(run, flags) })
	offer("api", catalog.APIs)
	offer("reasoning", config.ReasoningLevels)
	offer("tools", config.ToolGroups)
	offer("sandbox", config.SandboxModes)
	offer("fail-on", config.FailOnCodes)
	offer("format", output.Formats)
}

func providerNames(cmd *cobra.Command, flags *config.Flags) []string {
	s, _ := flags.Load(cmd) // with a broken config, the built-in names are still right
	return s.Model.Vendors().VendorNames()
}

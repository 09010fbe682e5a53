package cli

import (
	"bytes"
	"strings"

	"github.com/spf13/cobra"

	"agentctl/internal/batch"
	"agentctl/internal/config"
	"agentctl/internal/output"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/workspace"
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
			var script bytes.Buffer
			var err error
			switch root := cmd.Root(); args[0] {
			case "bash":
				err = root.GenBashCompletionV2(&script, true)
			case "zsh":
				err = root.GenZshCompletion(&script)
			case "fish":
				err = root.GenFishCompletion(&script, true)
			case "powershell":
				err = root.GenPowerShellCompletionWithDesc(&script)
			default:
				err = config.OneOf("shell", args[0], shells)
			}
			if err != nil {
				return err
			}
			return std.print(cmd.Context(), script.Bytes())
		},
	}
}

// addCompletions offers the values of flags. The commands share their flags,
// so doing it for run does it for all.
func addCompletions(run *cobra.Command, flags *config.Flags) {
	offer := func(flag string, values func() []string) { offerValues(run, flag, values) }
	_ = run.RegisterFlagCompletionFunc("continue", completeRun)
	offer("model", catalog.KnownModels)
	offer("fallback", catalog.KnownModels)
	offer("provider", func() []string { return providerNames(run, flags) })
	offer("api", catalog.APIs)
	offer("service-tier", catalog.ServiceTiers)
	offer("reasoning", config.ReasoningLevels)
	offer("tools", config.ToolGroups)
	offer("apply", config.ApplyValues)
	offer("sandbox", config.SandboxModes)
	offer("unprotect", workspace.Kinds)
	offer("fail-on", config.FailOnCodes)
	offer("format", func() []string { return append(output.Formats(), batch.ReportFormats()...) })
}

// offerValues completes a flag from values, also after a comma in a list.
func offerValues(cmd *cobra.Command, flag string, values func() []string) {
	complete := func(_ *cobra.Command, _ []string, typed string) (matches []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, value := range values() {
			if strings.HasPrefix(earlier+value, typed) {
				matches = append(matches, earlier+value)
			}
		}
		return matches, cobra.ShellCompDirectiveNoFileComp
	}
	_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it fails only for an unknown flag
}

func providerNames(cmd *cobra.Command, flags *config.Flags) []string {
	s, _ := flags.Load(cmd) // with a broken config, the built-in names are still right
	return s.Model.Vendors().VendorNames()
}

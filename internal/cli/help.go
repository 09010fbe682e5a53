package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
)

// addAgentFlags gives cmd the flags that describe an agent.
func addAgentFlags(cmd *cobra.Command, flags *config.Flags) {
	addFlagGroups(cmd, flags.Model, flags.Prompt, flags.Tools, flags.Limits, flags.Checks, flags.Work, flags.ConfigFiles)
}

const (
	// groupKey is the annotation of a flag that names its group.
	groupKey = "groups"
	// commonKey is the annotation of a command that lists the flags which its help shows first.
	commonKey = "commonFlags"
)

// addFlagGroups gives cmd the flags of each group. Help shows them in this order.
func addFlagGroups(cmd *cobra.Command, groups ...*pflag.FlagSet) {
	cmd.Flags().SortFlags = false
	for _, group := range groups {
		member := map[string][]string{groupKey: {group.Name()}}
		group.VisitAll(func(flag *pflag.Flag) {
			flag.Annotations = member
			cmd.Flags().AddFlag(flag)
		})
	}
}

// flagGroups returns cmd's flags by group, in the order in which they were added.
func flagGroups(cmd *cobra.Command) (groups []*pflag.FlagSet) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "help" || flag.Hidden {
			return
		}
		title := "Flags"
		if named := flag.Annotations[groupKey]; named != nil {
			title = named[0]
		}
		if len(groups) == 0 || groups[len(groups)-1].Name() != title {
			groups = append(groups, emptyGroup(title))
		}
		groups[len(groups)-1].AddFlag(flag)
	})
	return groups
}

func emptyGroup(title string) *pflag.FlagSet { return config.NewGroup(title, func(*pflag.FlagSet) {}) }

// helpGroups is flagGroups with the command's common flags moved into a first group of their own.
func helpGroups(cmd *cobra.Command) []*pflag.FlagSet {
	common := emptyGroup("Common flags")
	for name := range strings.FieldsSeq(cmd.Annotations[commonKey]) {
		common.AddFlag(cmd.Flags().Lookup(name))
	}
	groups := []*pflag.FlagSet{common}
	for _, group := range flagGroups(cmd) {
		rest := emptyGroup(group.Name())
		group.VisitAll(func(flag *pflag.Flag) {
			if common.Lookup(flag.Name) == nil {
				rest.AddFlag(flag)
			}
		})
		groups = append(groups, rest)
	}
	return slices.DeleteFunc(groups, func(group *pflag.FlagSet) bool { return !group.HasFlags() })
}

// helpText returns the help of cmd, wrapped to width columns. A width of 0 means no wrapping.
func helpText(cmd *cobra.Command, width int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n", cmp.Or(cmd.Long, cmd.Short+"."))
	if cmd.Example != "" {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
	}
	if cmd.HasParent() {
		fmt.Fprintf(&text, "\nUsage:\n  %s\n", cmd.UseLine())
	}
	if cmd.HasAvailableSubCommands() {
		text.WriteString("\nCommands:\n")
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&text, "  %-12s%s\n", sub.Name(), sub.Short)
			}
		}
	}
	for _, group := range helpGroups(cmd) {
		fmt.Fprintf(&text, "\n%s:\n%s", group.Name(), group.FlagUsagesWrapped(width))
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "\nFor more, run `%s COMMAND --help`.\n", cmd.CommandPath())
	}
	return text.String()
}

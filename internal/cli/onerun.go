package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"agentctl/internal/config"
	"agentctl/internal/output"
)

// flagsForOneRun returns the flags that batch and serve refuse.
func flagsForOneRun() []string { return []string{"record", "replay", "patch"} }

// addFlagsToRefuse gives cmd hidden copies of flagsForOneRun, so that it also sees them in
// variables and config files. If --replay were ignored there, the calls would cost money.
func addFlagsToRefuse(cmd *cobra.Command, flags *config.Flags) {
	for _, name := range flagsForOneRun() {
		hidden := *flags.State.Lookup(name)
		hidden.Hidden = true
		cmd.Flags().AddFlag(&hidden)
	}
}

// refuseWhatIsForOneRun refuses flagsForOneRun, and any --format but JSON and the given formats.
func refuseWhatIsForOneRun(s config.Settings, formats ...string) error {
	for _, key := range flagsForOneRun() {
		if s.Sources.Has(key) {
			return usageErrorf("--%s is for one run, and %s sets it; remove that, or use `agentctl run`", key, s.Sources.Name(key))
		}
	}
	// A config file that run shares may well have another format.
	formats = append(formats, "json", "ndjson")
	switch format := s.Output.Format; {
	case !s.Sources.FromFlag("format") || slices.Contains(formats, format):
		return nil
	case slices.Contains(output.Formats(), format):
		return usageErrorf("--format=%s is for one run; pipe the events of --stream into `agentctl render`", format)
	default:
		return config.OneOf("--format", format, formats)
	}
}

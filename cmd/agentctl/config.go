package main

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/pkg/llm/catalog"
)

const masked = "***"

func newConfigCommand(s *settings, std streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Show the settings in force, and where each came from",
		Long: `Show the settings that a run with the same flags would have, one JSON object a
line. Secrets are masked.`,
		Example: `  agentctl config -c reviewer.yaml | jq 'select(.source != "default")'`,
		Args:    noSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := s.load(cmd); err != nil {
				return err
			}
			return printLines(cmd.Context(), std, s.describe(cmd.Flags()))
		},
	}
	s.addRunFlags(cmd)
	return cmd
}

// A settingRow is one line of `agentctl config`.
type settingRow struct {
	Key    string `json:"key"`
	Value  any    `json:"value"`
	Source string `json:"source"`
}

func (s *settings) describe(flags *pflag.FlagSet) (rows []settingRow) {
	add := func(key string, value any) {
		rows = append(rows, settingRow{key, value, cmp.Or(s.sources[key].name, "default")})
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "help" {
			add(flag.Name, s.shownValue(flag))
		}
	})
	names := []string{}
	for _, command := range s.commands {
		names = append(names, command.Name)
	}
	add("commands", names)
	for _, vendor := range s.providers {
		add("providers."+vendor.Name, shownVendor(vendor))
	}
	for _, variable := range s.knownVendors().KeyVariables() {
		if os.Getenv(variable) != "" {
			rows = append(rows, settingRow{"key", masked, variable})
		}
	}
	return rows
}

func (s *settings) shownValue(flag *pflag.Flag) any {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		values := []string{}
		for _, value := range list.GetSlice() {
			values = append(values, mask(flag.Name, value))
		}
		return values
	}
	switch text := flag.Value.String(); {
	case !s.isSet(flag.Name) && (text == "" || text == "0"):
		return nil
	case flag.Value.Type() == "string" || flag.Value.Type() == "duration":
		return mask(flag.Name, text)
	default:
		return json.RawMessage(text)
	}
}

// mask hides the part of a setting that may be a secret.
func mask(key, value string) string {
	separator := map[string]string{"header": ":", "param": "=", "key-command": " "}[key]
	switch start, _, cut := strings.Cut(value, separator); {
	case key == "base-url" && withoutCredentials(value) != value:
		return withoutCredentials(value) + " " + masked
	case key == "header" && !cut, key == "key-command" && strings.Contains(start, "="):
		return masked
	case key == "param" && !looksSecret(start):
		return value
	case separator != "" && cut:
		return start + separator + masked
	}
	return value
}

func looksSecret(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "key") || strings.HasSuffix(name, "token") || strings.Contains(name, "secret") || strings.Contains(name, "password")
}

func shownVendor(vendor catalog.Vendor) any {
	headers := map[string]string{}
	for name := range vendor.Headers {
		headers[name] = masked
	}
	return struct {
		API        string            `json:"api,omitempty"`
		BaseURL    string            `json:"base-url,omitempty"`
		KeyEnv     string            `json:"key-env,omitempty"`
		KeyCommand string            `json:"key-command,omitempty"`
		Headers    map[string]string `json:"headers,omitempty"`
		Price      *catalog.Price    `json:"price,omitempty"`
		Model      string            `json:"model,omitempty"`
	}{
		vendor.API, mask("base-url", vendor.BaseURL), vendor.KeyEnv,
		mask("key-command", vendor.KeyCommand), headers, vendor.Price, vendor.Model,
	}
}

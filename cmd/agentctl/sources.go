package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const (
	variablePrefix = "AGENTCTL_"
	fromFlag       = "flag"
)

// A source is where a setting came from.
type source struct {
	name string // fromFlag, a variable's name, or a file's path
	// named means that this very command line gave it, by a flag or by -c.
	named bool
	meant *endpoint // nil for flags, which nothing overrides
}

// load fills in what cmd's flags left open: from AGENTCTL_* variables, then the
// file of -c, then the user's file. It goes on after an error, so that the
// error can be printed in the format that was asked for.
func (s *settings) load(cmd *cobra.Command) error {
	cmd.Flags().Visit(func(flag *pflag.Flag) { s.sources[flag.Name] = source{name: fromFlag, named: true} })
	err := cmp.Or(s.loadVariables(cmd.Flags()), refuseMistypedVariables(cmd))
	if s.config != "" {
		err = cmp.Or(err, s.loadFile(cmd, source{name: s.config, named: true, meant: new(endpoint)}))
	}
	if folder, unknown := os.UserConfigDir(); unknown == nil && !s.noConfig {
		path := filepath.Join(folder, "agentctl", "config.yaml")
		if _, missing := os.Stat(path); missing == nil && filepath.IsAbs(path) {
			err = cmp.Or(err, s.loadFile(cmd, source{name: path, meant: new(endpoint)}))
		}
	}
	s.dropOutrankedProvider()
	s.dropForeign(cmp.Or(s.provider, s.vendorOf(s.model)))
	return cmp.Or(context.Cause(cmd.Context()), err, s.validate())
}

func (s *settings) loadVariables(flags *pflag.FlagSet) (err error) {
	variables := viper.New()
	variables.SetEnvPrefix("agentctl")
	variables.AutomaticEnv()
	meant := new(endpoint)
	flags.VisitAll(func(flag *pflag.Flag) {
		value := variables.GetString(strings.ReplaceAll(flag.Name, "-", "_"))
		if value == "" || flag.Name == "help" {
			return
		}
		values := []string{value}
		if isList(flag) && flag.Name != "system" {
			values = strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
		}
		name := variableFor(flag.Name)
		if failed := s.set(flag, values, source{name: name, meant: meant}); failed != nil && err == nil {
			err = fmt.Errorf("%s: %w", name, failed)
		}
	})
	return err
}

// set gives a flag values from a weaker source than all before it. They go
// through the flag's own parser, so every source has the same syntax.
func (s *settings) set(flag *pflag.Flag, values []string, from source) error {
	if len(values) == 1 {
		from.meant.note(flag.Name, values[0])
	}
	earlier, taken := s.sources[flag.Name]
	switch {
	case taken && flag.Name != "deny":
		return nil
	case taken: // no source can lift another's ban
		from.name = earlier.name + ", " + from.name
	case len(values) != 1 && !isList(flag):
		return fmt.Errorf("%s takes one value, not a list", flag.Name)
	}
	for _, value := range values {
		if err := flag.Value.Set(value); err != nil {
			return invalidValue(flag, value)
		}
	}
	s.sources[flag.Name] = from
	return nil
}

func invalidValue(flag *pflag.Flag, value string) error {
	wanted := map[string]string{
		"int": "a whole number", "float64": "a number", "bool": "true or false",
		"duration": "a time such as 90s or 10m", "stringSlice": "a list with commas",
	}
	return fmt.Errorf("%.40q is not a value for --%s; give %s", value, flag.Name, wanted[flag.Value.Type()])
}

// refuseMistypedVariables catches AGENTCTL_MAX_COSTS, which would set no limit.
// Short names and distant ones may be the user's own.
func refuseMistypedVariables(cmd *cobra.Command) error {
	const shortest = 6
	for _, entry := range os.Environ() {
		rest, ours := strings.CutPrefix(entry, variablePrefix)
		if !ours {
			continue
		}
		name, _, _ := strings.Cut(rest, "=")
		key := strings.ToLower(strings.ReplaceAll(name, "_", "-"))
		if len(key) < shortest || cmd.Flags().Lookup(key) != nil {
			continue
		}
		keys := configKeys(cmd.Root())
		for _, known := range keys {
			if levenshtein.ComputeDistance(key, known) == 1 && !slices.Contains(keys, key) {
				return fmt.Errorf("unknown variable %s%s; did you mean %s?", variablePrefix, name, variableFor(known))
			}
		}
	}
	return nil
}

func variableFor(key string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
}

func (s *settings) isSet(key string) bool {
	_, set := s.sources[key]
	return set
}

func isList(flag *pflag.Flag) bool {
	_, list := flag.Value.(pflag.SliceValue)
	return list
}

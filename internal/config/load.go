package config

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

const variablePrefix = "AGENTCTL_"

// Load fills in what cmd's flags left open: from AGENTCTL_* variables, then the
// files of -c, then the user's file. It goes on after an error, so that the
// error can be printed in the format that was asked for.
func (f *Flags) Load(cmd *cobra.Command) (Settings, error) {
	s := &f.values
	s.Sources = Sources{map[string]source{}}
	cmd.Flags().Visit(func(flag *pflag.Flag) { s.Sources.byKey[flag.Name] = source{name: fromFlag, named: true} })

	var errs []error
	errs = append(errs, refuseRepeats(cmd.Flags()))
	errs = append(errs, s.loadVariables(cmd.Flags()))
	errs = append(errs, refuseMistypedVariables(cmd))
	for _, file := range s.ConfigFiles.strongestFirst() {
		errs = append(errs, s.loadFile(cmd, file))
	}
	s.dropOutrankedProvider()
	*s = s.ForVendor(cmp.Or(s.Model.Provider, s.Model.VendorOf(s.Model.Name)))
	errs = append(errs, s.validate())

	if interrupted := context.Cause(cmd.Context()); interrupted != nil {
		return *s, interrupted
	}
	return *s, cmp.Or(errs...)
}

// loadVariables reads the AGENTCTL_* variable of each flag.
func (s *Settings) loadVariables(flags *pflag.FlagSet) (err error) {
	if !slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, variablePrefix) }) {
		return nil
	}
	variables := viper.New()
	variables.SetEnvPrefix("agentctl")
	variables.SetEnvKeyReplacer(strings.NewReplacer("-", "_"))
	variables.AutomaticEnv()
	named := new(endpoint)
	flags.VisitAll(func(flag *pflag.Flag) {
		value := variables.GetString(flag.Name)
		if value == "" || flag.Name == "help" {
			return
		}
		values := []string{value}
		if isList(flag) && !slices.Contains([]string{"system", "until", "assert"}, flag.Name) { // these may span lines
			values = strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
		}
		name := variableFor(flag.Name)
		failed := s.set(flag, values, source{name: name, endpoint: named})
		if failed != nil && err == nil {
			err = fmt.Errorf("%s: %w", name, failed)
		}
	})
	return err
}

// set gives a flag values from a weaker source than all before it. They go
// through the flag's own parser, so every source has the same syntax.
func (s *Settings) set(flag *pflag.Flag, values []string, from source) error {
	if len(values) == 1 {
		from.endpoint.note(flag.Name, values[0])
	}
	earlier, taken := s.Sources.byKey[flag.Name]
	switch {
	case taken && !addsUp(flag.Name):
		return nil
	case taken:
		earlier.name += ", " + from.name
		s.Sources.byKey[flag.Name] = earlier
		return addBeneath(flag, values)
	case len(values) != 1 && !isList(flag):
		return fmt.Errorf("%s takes one value, not a list", flag.Name)
	}
	for _, value := range values {
		if err := flag.Value.Set(value); err != nil {
			return InvalidValue(flag, value)
		}
	}
	s.Sources.byKey[flag.Name] = from
	return nil
}

// InvalidValue explains that flag cannot take value.
func InvalidValue(flag *pflag.Flag, value string) error {
	wanted := map[string]string{
		"int":         "a whole number",
		"float64":     "a number",
		"bool":        "true or false",
		"duration":    "a time such as 90s or 10m",
		"stringSlice": "a list with commas",
		"dollars":     "a positive number, or none",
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

func isList(flag *pflag.Flag) bool {
	_, list := flag.Value.(pflag.SliceValue)
	return list
}

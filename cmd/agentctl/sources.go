package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/spf13/viper"
)

// A source is where a setting came from.
type source struct {
	name string // "flag", a variable's name, or a file's path
	// named means that this very command line gave it, by a flag or by -c.
	named bool
}

// load fills in what cmd's flags left open: from AGENTCTL_* variables, then the
// file of -c, then the user's file. It goes on after an error, so that the
// error can be printed in the format that was asked for.
func (s *settings) load(cmd *cobra.Command) error {
	cmd.Flags().Visit(func(flag *pflag.Flag) { s.sources[flag.Name] = source{"flag", true} })
	err := s.loadVariables(cmd.Flags())
	if s.config != "" {
		err = cmp.Or(err, s.loadFile(cmd, source{s.config, true}))
	}
	if folder, unknown := os.UserConfigDir(); unknown == nil && !s.noConfig {
		path := filepath.Join(folder, "agentctl", "config.yaml")
		if _, missing := os.Stat(path); !errors.Is(missing, fs.ErrNotExist) && filepath.IsAbs(path) {
			err = cmp.Or(err, s.loadFile(cmd, source{name: path}))
		}
	}
	return cmp.Or(context.Cause(cmd.Context()), err, s.validate())
}

func (s *settings) loadVariables(flags *pflag.FlagSet) (err error) {
	variables := viper.New()
	variables.SetEnvPrefix("agentctl")
	variables.AutomaticEnv()
	flags.VisitAll(func(flag *pflag.Flag) {
		key := strings.ReplaceAll(flag.Name, "-", "_")
		value := variables.GetString(key)
		if value == "" || flag.Name == "help" {
			return
		}
		values := []string{value}
		if isList(flag) && flag.Name != "system" {
			values = strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
		}
		name := "AGENTCTL_" + strings.ToUpper(key)
		if failed := s.set(flag, values, source{name: name}); failed != nil && err == nil {
			err = fmt.Errorf("%s: %w", name, failed)
		}
	})
	return err
}

// set gives a flag values from a weaker source than all before it. They go
// through the flag's own parser, so every source has the same syntax.
func (s *settings) set(flag *pflag.Flag, values []string, from source) error {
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
			return fmt.Errorf("%.40q is not a valid %s for %s; correct it", value, flag.Value.Type(), flag.Name)
		}
	}
	s.sources[flag.Name] = from
	return nil
}

func (s *settings) isSet(key string) bool {
	_, set := s.sources[key]
	return set
}

func isList(flag *pflag.Flag) bool {
	_, list := flag.Value.(pflag.SliceValue)
	return list
}

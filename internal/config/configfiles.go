package config

import "github.com/spf13/pflag"

// ConfigFiles says which files settings are read from.
type ConfigFiles struct {
	Named    []string // each is stronger than those before it
	SkipUser bool
}

func (c *ConfigFiles) declare(f *pflag.FlagSet) {
	f.StringArrayVarP(&c.Named, "config", "c", nil, "read settings from this YAML `FILE`, over those of an earlier one (repeatable)")
	f.BoolVar(&c.SkipUser, "no-config", false, "skip the config file in the user's config folder")
}

func (c *ConfigFiles) validate(given Sources) error {
	return given.NotEmpty("config", c.Named...)
}

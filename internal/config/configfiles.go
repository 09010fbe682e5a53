package config

import "github.com/spf13/pflag"

// ConfigFiles says which files settings are read from.
type ConfigFiles struct {
	Named    string
	SkipUser bool
}

func (c *ConfigFiles) declare(f *pflag.FlagSet) {
	f.StringVarP(&c.Named, "config", "c", "", "read settings from this YAML `FILE`")
	f.BoolVar(&c.SkipUser, "no-config", false, "skip the config file in the user's config folder")
}

func (c *ConfigFiles) validate(given Sources) error {
	return given.NotEmpty("config", c.Named)
}

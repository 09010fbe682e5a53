package config

import "github.com/spf13/pflag"

// Files says which files settings are read from.
type Files struct {
	Named    []string // each is stronger than those before it
	SkipUser bool
}

func (c *Files) declare(f *pflag.FlagSet) {
	f.StringArrayVarP(&c.Named, "config", "c", nil, "read settings from this YAML `FILE`, over those of an earlier one (repeatable)")
	f.BoolVar(&c.SkipUser, "no-config", false, "skip the config file in the user's config folder")
}

func (c *Files) validate(given Sources) error {
	return given.NotEmpty("config", c.Named...)
}

package config

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"
)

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

// strongestFirst returns the files to read.
func (c *Files) strongestFirst() (files []source) {
	for _, path := range slices.Backward(c.Named) {
		if path != "" { // validate refuses an empty one
			files = append(files, source{name: path, named: true, endpoint: new(endpoint)})
		}
	}
	if c.SkipUser {
		return files
	}
	if path := userFile(); path != "" {
		files = append(files, source{name: path, endpoint: new(endpoint)})
	}
	return files
}

// userFile returns the path of the user's config file, or "" if there is none.
func userFile() string {
	folder, err := os.UserConfigDir()
	if err != nil || !filepath.IsAbs(folder) { // a relative one could lead into a cloned repository
		return ""
	}
	path := filepath.Join(folder, "agentctl", "config.yaml")
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

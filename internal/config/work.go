package config

import "github.com/spf13/pflag"

// Work says what becomes of the changes of a writing run.
type Work struct {
	Apply        string // empty for the command's default
	NoCheckpoint bool
}

func (w *Work) declare(f *pflag.FlagSet) {
	f.StringVar(&w.Apply, "apply", "", "`WHEN` changes reach the workspace: live, on-success or never (default live for run, else on-success)")
	f.BoolVar(&w.NoCheckpoint, "no-checkpoint", false, "keep nothing for undo")
}

func (w *Work) validate(given Sources) error {
	if !given.Has("apply") {
		return nil
	}
	return OneOf("--apply value", w.Apply, ApplyValues())
}

// ApplyValues returns the values of --apply.
func ApplyValues() []string { return []string{"live", "on-success", "never"} }

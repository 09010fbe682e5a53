package config

import "github.com/spf13/pflag"

// Work says what becomes of the changes of a writing run.
type Work struct {
	Apply        string // empty for the default
	Branch       string
	Attempts     int
	Escalate     []string
	NoCheckpoint bool
}

func (w *Work) declare(f *pflag.FlagSet) {
	f.StringVar(&w.Apply, "apply", "", "`WHEN` changes reach the workspace: on-success (the default), never, or live to edit in place")
	f.StringVar(&w.Branch, "branch", "", "commit the change to the branch `NAME`, starting from it or else from HEAD")
	f.IntVar(&w.Attempts, "attempts", 0, "try the task `N` times side by side in private copies, and keep the first that passes")
	f.StringArrayVar(&w.Escalate, "escalate", nil, "if the model fails its checks, let `MODEL` try afresh (repeatable)")
	f.BoolVar(&w.NoCheckpoint, "no-checkpoint", false, "edit in place, and keep nothing for undo")
}

func (w *Work) validate(given Sources) error {
	if err := given.NotEmpty("branch", w.Branch); err != nil {
		return err
	}
	if err := given.NotEmpty("escalate", w.Escalate...); err != nil {
		return err
	}
	if err := given.Positive("attempts", float64(w.Attempts)); err != nil {
		return err
	}
	if !given.Has("apply") {
		return nil
	}
	return OneOf("--apply value", w.Apply, ApplyValues())
}

// ApplyValues returns the values of --apply.
func ApplyValues() []string { return []string{"live", "on-success", "never"} }

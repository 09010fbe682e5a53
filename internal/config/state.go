package config

import (
	"cmp"
	"errors"

	"github.com/spf13/pflag"
)

// State names the files that keep a run, or stand in for its model.
type State struct {
	Session        string
	Continue       string // a run
	Record, Replay string
	Patch          string
}

func (s *State) declare(f *pflag.FlagSet) {
	f.StringVar(&s.Session, "session", "", "keep the conversation in `FILE`, and go on from it")
	f.StringVar(&s.Continue, "continue", "", "go on with the conversation and the undelivered change of `RUN`: an id, or last")
	f.StringVar(&s.Patch, "patch", "", "save the run's changes to `FILE`, for git apply")
	f.StringVar(&s.Record, "record", "", "save the provider's traffic to `FILE`")
	f.StringVar(&s.Replay, "replay", "", "answer from a recorded `FILE`, with no key or network")
}

func (s *State) validate(given Sources) error {
	if s.Continue != "" && s.Session != "" {
		return errors.New("--continue and --session each name a conversation; keep one")
	}
	return cmp.Or(
		given.NotEmpty("session", s.Session),
		given.NotEmpty("continue", s.Continue),
		given.NotEmpty("patch", s.Patch),
		given.NotEmpty("record", s.Record),
		given.NotEmpty("replay", s.Replay),
	)
}

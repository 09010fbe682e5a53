package config

import (
	"cmp"
	"slices"

	"github.com/spf13/pflag"
)

// Settings hold the value of every shared flag, whichever source gave it. They
// are passed by value and never changed: a variant is a new value.
type Settings struct {
	Output      Output
	Input       Input
	Model       Model
	Prompt      Prompt
	Tools       Tools
	Limits      Limits
	Checks      Checks
	Work        Work
	State       State
	ConfigFiles Files

	Sources Sources
}

// Flags are the flags that commands share, in the groups that help shows.
type Flags struct {
	Output, Input, Model, Prompt, Tools, Limits, Checks, Work, State, ConfigFiles *pflag.FlagSet

	values Settings // what the flags write to
}

// NewFlags declares the flags.
func NewFlags() *Flags {
	f := new(Flags)
	s := &f.values
	f.Output = NewGroup("Output", s.Output.declare)
	f.Input = NewGroup("Input", s.Input.declare)
	f.Model = NewGroup("Model", s.Model.declare)
	f.Prompt = NewGroup("Prompt", s.Prompt.declare)
	f.Tools = NewGroup("Tools", s.Tools.declare)
	f.Limits = NewGroup("Limits", s.Limits.declare)
	f.Checks = NewGroup("Checks", s.Checks.declare)
	f.Work = NewGroup("Changes", s.Work.declare)
	f.State = NewGroup("Saved state", s.State.declare)
	f.ConfigFiles = NewGroup("Settings", s.ConfigFiles.declare)
	return f
}

// NewGroup returns a set of flags that help shows under title.
func NewGroup(title string, declare func(*pflag.FlagSet)) *pflag.FlagSet {
	group := pflag.NewFlagSet(title, pflag.ContinueOnError)
	group.SortFlags = false
	declare(group)
	watchRepeats(group)
	return group
}

// validate refuses values that a flag's type allows and its meaning does not.
func (s *Settings) validate() error {
	return cmp.Or(
		s.Limits.validate(s.Sources),
		s.Checks.validate(s.Sources),
		s.ConfigFiles.validate(s.Sources),
		s.Work.validate(s.Sources),
		s.State.validate(s.Sources),
		s.Model.validate(s.Sources),
		s.Tools.validate(s.Sources),
		s.Prompt.validate(s.Sources),
		s.Output.validate(),
		s.Input.Encoding.Check(),
	)
}

// FilesRead returns the paths that the settings name as input. Some may be empty.
func (s Settings) FilesRead() []string {
	single := []string{s.State.Replay, s.Checks.Schema, s.Tools.MCPConfig}
	return slices.Concat(single, s.ConfigFiles.Named, s.Input.Files, s.Prompt.SystemFiles)
}

// FilesWritten returns the paths that a run writes to. Some may be empty.
func (s Settings) FilesWritten() []string {
	return []string{s.Output.Log, s.State.Record, s.State.Session, s.State.Patch}
}

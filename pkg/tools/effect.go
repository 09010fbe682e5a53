package tools

// An Effect is what a tool's calls are meant to do. It follows from what the [Tool]
// declares, and never from a call's arguments.
type Effect int

// The effects of a tool.
const (
	EffectNone    Effect = iota // it only reads
	EffectWrite                 // it changes the workspace's files
	EffectUnknown               // it may act anywhere, in ways that no file shows
	EffectCommand               // it runs the model's commands, which may or may not write
)

// Effect returns what the tool's calls are meant to do.
func (t Tool) Effect() Effect {
	switch {
	case t.RunsCommands:
		return EffectCommand
	case t.ReadOnly:
		return EffectNone
	case t.UsesFiles && t.Writes:
		return EffectWrite
	}
	return EffectUnknown
}

// Effect returns the effect of the tool that a call names, even if the call is denied
// or s lacks that built-in tool.
func (s *Set) Effect(name string) Effect {
	if tool, known := s.tools[name]; known {
		return tool.Effect()
	}
	if builtIn, found := findBuiltIn(name); found {
		return builtIn.effect
	}
	return EffectNone // such a call does nothing
}

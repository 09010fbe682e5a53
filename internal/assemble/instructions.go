package assemble

import (
	"context"

	"agentctl/pkg/instructions"
	"agentctl/pkg/workspace"
)

// addInstructions adds AGENTS.md and the skills.
func (s *Setup) addInstructions(context.Context) error {
	p := s.settings.Prompt
	sources := instructions.Sources{
		Repository: (p.AgentsMD || s.settings.Tools.Writes()) && !p.NoAgentsMD,
		Skills:     p.Skills,
		Deny:       s.settings.Tools.Deny,
	}
	if !sources.Repository && len(sources.Skills) == 0 {
		return nil
	}
	s.Config.Instructions = sources.Load
	// Each run loads its own, but a batch should fail before it starts any.
	_, err := instructions.Sources{Skills: p.Skills}.Load(new(workspace.Workspace))
	return err
}

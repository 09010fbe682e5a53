package assemble

import (
	"context"

	"agentctl/pkg/instructions"
	"agentctl/pkg/workspace"
)

func (u *Setup) addInstructions(context.Context) error {
	p := u.settings.Prompt
	sources := instructions.Sources{Repository: (p.AgentsMD || u.settings.Tools.Writes()) && !p.NoAgentsMD, Skills: p.Skills, Deny: u.settings.Tools.Deny}
	if !sources.Repository && len(sources.Skills) == 0 {
		return nil
	}
	u.Config.Instructions = sources.Load
	// Each run loads its own, but a batch should fail before it starts any.
	_, err := instructions.Sources{Skills: p.Skills}.Load(new(workspace.Workspace))
	return err
}

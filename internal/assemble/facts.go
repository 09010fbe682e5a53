package assemble

import (
	"context"
	"fmt"

	"agentctl/pkg/workspace"
)

// addFacts tells the model what only the settings know.
func (u *Setup) addFacts(context.Context) error {
	for _, line := range u.settings.Checks.Until {
		u.tell(fmt.Sprintf("When you answer, this check is run for you and must pass; a failure comes back to you: %.1000s", line))
	}
	if u.settings.Tools.Grants("shell") {
		u.Config.Facts = append(u.Config.Facts, u.shell.Reach)
	}
	return nil
}

func (u *Setup) tell(fact string) {
	u.Config.Facts = append(u.Config.Facts, func(*workspace.Workspace) string { return fact })
}

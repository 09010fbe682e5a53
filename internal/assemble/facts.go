package assemble

import (
	"context"
	"fmt"
	"strings"

	"agentctl/pkg/secret"
	"agentctl/pkg/workspace"
)

// addFacts tells the model what only the settings know.
func (u *Setup) addFacts(context.Context) error {
	if u.settings.Tools.Grants("shell") {
		u.Config.Facts = append(u.Config.Facts, u.shell.Reach, u.withheld)
	}
	return nil
}

func (u *Setup) withheld(*workspace.Workspace) string {
	names := secret.Withheld(u.settings.Tools.PassEnv, u.settings.Model.Vendors().KeyVariables())
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("These variables are withheld from commands: %.300s.", strings.Join(names, " "))
}

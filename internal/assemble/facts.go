package assemble

import (
	"context"
	"fmt"
	"strings"

	"agentctl/pkg/secret"
	"agentctl/pkg/workspace"
)

// addFacts tells the model what only the settings know.
func (s *Setup) addFacts(context.Context) error {
	if s.settings.Tools.Grants("shell") {
		s.Config.Facts = append(s.Config.Facts, s.shell.Reach, s.withheld)
	}
	return nil
}

func (s *Setup) withheld(*workspace.Workspace) string {
	names := secret.Withheld(s.settings.Tools.PassEnv, s.settings.Model.Vendors().KeyVariables())
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("These variables are withheld from commands: %.300s.", strings.Join(names, " "))
}

package assemble

import (
	"context"
	"encoding/json"
	"fmt"

	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/pkg/agent"
)

func (u *Setup) addSchema(ctx context.Context) error {
	switch {
	case u.settings.Checks.Schema == "":
	case config.IsInlineJSON(u.settings.Checks.Schema):
		u.Config.Schema = json.RawMessage(u.settings.Checks.Schema)
	default:
		text, err := input.ReadText(ctx, u.settings.Checks.Schema)
		if err != nil {
			return fmt.Errorf("--schema: %w", err)
		}
		u.Config.Schema = append(json.RawMessage{}, text...) // an empty file is still a schema to refuse
	}
	return nil
}

func (u *Setup) addUntil(ctx context.Context) error {
	if u.settings.Checks.Until == "" {
		return nil
	}
	u.Config.Until = u.shell.Check(u.settings.Checks.Until, u.settings.Limits.ToolTimeout)
	return u.shell.Prepare(ctx, u.Workspace)
}

func (u *Setup) addFailOn(context.Context) error {
	for _, code := range u.settings.Checks.FailOn {
		u.Config.FailOn = append(u.Config.FailOn, agent.Code(code))
	}
	return nil
}

package assemble

import (
	"context"
	"encoding/json"
	"fmt"

	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/pkg/agent"
)

func (u *Setup) addSchema(ctx context.Context) (err error) {
	if u.Config.Schema, err = readSchema(ctx, u.settings.Checks.Schema); err != nil {
		return fmt.Errorf("--schema: %w", err)
	}
	return nil
}

// readSchema takes JSON or a file's path, and gives nil for neither.
func readSchema(ctx context.Context, given string) (json.RawMessage, error) {
	switch {
	case given == "":
		return nil, nil
	case config.IsInlineJSON(given):
		return json.RawMessage(given), nil
	}
	text, err := input.ReadText(ctx, given)
	return append(json.RawMessage{}, text...), err // an empty file is still a schema to refuse
}

func (u *Setup) addUntil(ctx context.Context) error {
	if u.settings.Checks.Until == "" {
		return nil
	}
	u.Config.Until = u.shell.Check(u.settings.Checks.Until, u.settings.Limits.ToolTimeout)
	if u.folderForEach {
		return nil
	}
	return u.shell.Prepare(ctx, u.Workspace)
}

func (u *Setup) addFailOn(context.Context) error {
	for _, code := range u.settings.Checks.FailOn {
		u.Config.FailOn = append(u.Config.FailOn, agent.Code(code))
	}
	return nil
}

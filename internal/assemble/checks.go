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

// addCommandChecks adds --until and --assert.
func (u *Setup) addCommandChecks(ctx context.Context) error {
	checks, timeout := u.settings.Checks, u.settings.Limits.ToolTimeout
	var until, assert []agent.CheckFunc
	for _, line := range checks.Until {
		until = append(until, u.shell.Check(line, timeout))
		u.Config.Conditions = append(u.Config.Conditions, agent.Condition{Option: "Until", Value: line})
	}
	for _, line := range checks.Assert {
		assert = append(assert, u.shell.Check(line, timeout))
		u.Config.Conditions = append(u.Config.Conditions, agent.Undisclosed("Assert", line))
	}
	u.Config.Until, u.Config.Assert = agent.AllOf(until...), agent.AllOf(assert...)
	if len(until)+len(assert) == 0 || u.folderForEach {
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

package assemble

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/check"
	"agentctl/pkg/workspace"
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
	checks := u.settings.Checks
	options := check.Options{Shell: u.shell, Timeout: u.settings.Limits.ToolTimeout}
	for _, line := range checks.Until {
		u.Config.Commands = append(u.Config.Commands, options.Command(line))
	}
	options.HeldOut = true
	for _, line := range checks.Assert {
		u.Config.Commands = append(u.Config.Commands, options.Command(line))
	}
	u.Config.IfFailing, u.Config.Prove = checks.IfFailing, checks.Prove
	if len(u.Config.Commands) == 0 || u.folderForEach {
		return nil
	}
	// Each run does this too, but a batch should fail before it starts any.
	if err := u.Config.Prepare(ctx, u.Workspace); err != nil {
		return err
	}
	return u.shell.Prepare(ctx, u.Workspace)
}

// protectOptions adds what runs must leave alone.
func (u *Setup) protectOptions(options workspace.Options) workspace.Options {
	checks := u.settings.Checks
	options.Protect, options.OnlyChange, options.Unprotect = checks.Protect, checks.OnlyChange, checks.Unprotect
	for _, path := range append([]string{checks.Schema}, u.settings.ConfigFiles.Named...) {
		if absolute, err := filepath.Abs(path); err == nil && path != "" && !config.IsInlineJSON(path) {
			options.Settings = append(options.Settings, absolute)
		}
	}
	return options
}

func (u *Setup) addFailOn(context.Context) error {
	for _, code := range u.settings.Checks.FailOn {
		u.Config.FailOn = append(u.Config.FailOn, agent.Code(code))
	}
	return nil
}

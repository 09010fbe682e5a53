package assemble

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/judge"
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
	checks, timeout := u.settings.Checks, u.settings.Limits.ToolTimeout
	var until, assert []agent.CheckFunc
	for _, line := range checks.Until {
		until = append(until, u.shell.Check(line, timeout))
		u.Config.Conditions = append(u.Config.Conditions, agent.Condition{Option: "Until", Value: line})
	}
	for _, line := range checks.Assert {
		assert = append(assert, u.shell.HeldOutCheck(line, timeout))
		u.Config.Conditions = append(u.Config.Conditions, agent.Undisclosed("Assert", line))
	}
	u.Config.Until, u.Config.Assert = agent.AllOf(until...), agent.AllOf(assert...)
	if len(until)+len(assert) == 0 || u.folderForEach {
		return nil
	}
	return u.shell.Prepare(ctx, u.Workspace)
}

// protectOptions adds what runs must leave alone.
func (u *Setup) protectOptions(options workspace.Options) workspace.Options {
	checks := u.settings.Checks
	options.Protect, options.OnlyChange, options.Unprotect = checks.Protect, checks.OnlyChange, checks.Unprotect
	options.Checks, options.Judge = checks.Commands(), judge.Table{}
	for _, path := range append([]string{checks.Schema}, u.settings.ConfigFiles.Named...) {
		if absolute, err := filepath.Abs(path); err == nil && path != "" && !config.IsInlineJSON(path) {
			options.Settings = append(options.Settings, absolute)
		}
	}
	switch {
	case options.StateDir != "":
	case len(checks.Protect) > 0: // for what a put-back replaces
		options.StateDir = workspace.DefaultStateDir()
	case u.mayHaveKilledRuns():
		options.StateDir = workspace.ExistingStateDir()
	}
	return options
}

// mayHaveKilledRuns reports whether the outcome could rest on what a killed run left,
// though this one writes nothing. That run may even have taken the tools out of a -c file.
func (u *Setup) mayHaveKilledRuns() bool {
	return len(u.settings.Checks.Commands())+len(u.settings.ConfigFiles.Named) > 0 && workspace.ExistingStateDir() != ""
}

func (u *Setup) addFailOn(context.Context) error {
	if slices.Contains(u.settings.Checks.FailOn, string(agent.CodeUnchanged)) && !u.settings.Tools.Writes() {
		return errors.New("--fail-on unchanged is for a run that can change files; grant write or shell with --tools, or remove it")
	}
	for _, code := range u.settings.Checks.FailOn {
		u.Config.FailOn = append(u.Config.FailOn, agent.Code(code))
	}
	return nil
}

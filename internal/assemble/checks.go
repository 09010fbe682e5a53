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

func (s *Setup) addSchema(ctx context.Context) (err error) {
	s.Config.Schema, err = readSchema(ctx, s.settings.Checks.Schema)
	if err != nil {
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
func (s *Setup) addCommandChecks(ctx context.Context) error {
	checks := s.settings.Checks
	options := check.Options{Shell: s.shell, Timeout: s.settings.Limits.ToolTimeout}
	for _, line := range checks.Until {
		s.Config.Commands = append(s.Config.Commands, options.Command(line))
	}
	options.HeldOut = true
	for _, line := range checks.Assert {
		s.Config.Commands = append(s.Config.Commands, options.Command(line))
	}
	s.Config.IfFailing = checks.IfFailing
	s.Config.Prove = checks.Prove
	if len(s.Config.Commands) == 0 || s.folderPerTask {
		return nil
	}
	// Each run does this too, but a batch should fail before it starts any.
	if err := s.Config.Prepare(ctx, s.Workspace); err != nil {
		return err
	}
	return s.shell.Prepare(ctx, s.Workspace)
}

// protectOptions adds what runs must leave alone.
func (s *Setup) protectOptions(options workspace.Options) workspace.Options {
	checks := s.settings.Checks
	options.Protect = checks.Protect
	options.OnlyChange = checks.OnlyChange
	options.Unprotect = checks.Unprotect
	for _, path := range append([]string{checks.Schema}, s.settings.ConfigFiles.Named...) {
		if path == "" || config.IsInlineJSON(path) {
			continue
		}
		if absolute, err := filepath.Abs(path); err == nil {
			options.Settings = append(options.Settings, absolute)
		}
	}
	return options
}

func (s *Setup) addFailOn(context.Context) error {
	for _, code := range s.settings.Checks.FailOn {
		s.Config.FailOn = append(s.Config.FailOn, agent.Code(code))
	}
	return nil
}

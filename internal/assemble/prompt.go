package assemble

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentctl/internal/input"
	"agentctl/pkg/llm"
)

// addPrompt adds the system prompt and the options of each request.
func (s *Setup) addPrompt(ctx context.Context) error {
	parts := slices.Clone(s.settings.Prompt.System)
	for _, path := range s.settings.Prompt.SystemFiles {
		text, err := input.ReadText(ctx, path)
		if err != nil {
			return fmt.Errorf("--system-file: %w", err)
		}
		if len(bytes.TrimSpace(text)) == 0 { // or a run would go on without its rules
			return fmt.Errorf("--system-file %s is empty; check the command that should have made it", path)
		}
		parts = append(parts, strings.TrimRight(string(text), "\n"))
	}
	s.Config.System = strings.Join(parts, "\n\n")

	options := llm.Options{
		MaxTokens: s.settings.Limits.MaxTokens,
		Reasoning: llm.Effort(s.settings.Prompt.Reasoning),
		Params:    map[string]json.RawMessage{},
	}
	if s.settings.Sources.Has("temperature") {
		options.Temperature = &s.settings.Prompt.Temperature
	}
	for _, param := range s.settings.Prompt.Params {
		key, value, _ := strings.Cut(param, "=")
		if key == "" || !json.Valid([]byte(value)) {
			return fmt.Errorf(`--param %s needs the form KEY=JSON; a string takes double quotes, as in 'user="me"'`, key)
		}
		options.Params[key] = json.RawMessage(value)
	}
	s.Config.Options = options
	return nil
}

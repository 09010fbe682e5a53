package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/tools/process"
)

// A setup turns settings into an agent's config, and owns what that needs kept
// open. After a failure, config still holds what was known by then.
type setup struct {
	*settings
	std      streams
	config   agent.Config
	models   []catalog.Resolved // the first, then the fallbacks; none in a replay
	runner   *process.Runner
	warnings []agent.Warning
	closers  []func()
}

func newSetup(s *settings, std streams) *setup {
	model := llm.Model{Vendor: s.provider, Name: s.model}
	if vendor, name, ok := strings.Cut(s.model, "/"); ok && s.provider == "" {
		model.Vendor, model.Name = vendor, name
	}
	retries := s.retries
	if retries == 0 {
		retries = -1 // 0 is the default there
	}
	runner := &process.Runner{Dir: s.workspace, PassEnv: s.passEnv, Secrets: s.knownVendors().KeyVariables()}
	return &setup{settings: s, std: std, runner: runner, config: agent.Config{
		Model:       model,
		NoNarration: !s.cot,
		RawDeltas:   s.rawDeltas,
		Limits: agent.Limits{
			MaxSteps: s.maxSteps, MaxTotalTokens: s.maxTotalTokens, MaxCost: s.maxCost,
			Timeout: s.timeout, Retries: retries,
		},
		Checks: agent.Checks{FailOn: convert[agent.Code](s.failOn)},
	}}
}

// build fills in the whole config. What can fail at once comes first, and the
// connection to the model opens while the tools start.
func (u *setup) build(ctx context.Context, findModels func(context.Context) error) error {
	for _, stage := range []func(context.Context) error{u.enterWorkspace, u.addHooks, u.addPrompt, u.addSchema, findModels, u.addTools} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (u *setup) close() {
	for _, release := range slices.Backward(u.closers) {
		release()
	}
}

func (u *setup) addPrompt(ctx context.Context) error {
	parts := slices.Clone(u.system)
	for _, path := range u.systemFiles {
		text, err := input.ReadText(ctx, path)
		if err != nil {
			return fmt.Errorf("--system-file: %w", err)
		}
		parts = append(parts, strings.TrimRight(string(text), "\n"))
	}
	u.config.System = strings.Join(parts, "\n\n")

	options := llm.Options{MaxTokens: u.maxTokens, Reasoning: llm.Effort(u.reasoning), Params: map[string]json.RawMessage{}}
	if u.isSet("temperature") {
		options.Temperature = &u.temperature
	}
	for _, param := range u.params {
		key, value, _ := strings.Cut(param, "=")
		if key == "" || !json.Valid([]byte(value)) {
			return fmt.Errorf(`--param %s needs the form KEY=JSON; a string takes double quotes, as in 'user="me"'`, key)
		}
		options.Params[key] = json.RawMessage(value)
	}
	u.config.Options = options
	return nil
}

func (u *setup) addSchema(ctx context.Context) error {
	switch {
	case u.schema == "":
	case isInlineJSON(u.schema):
		u.config.Schema = json.RawMessage(u.schema)
	default:
		text, err := input.ReadText(ctx, u.schema)
		if err != nil {
			return fmt.Errorf("--schema: %w", err)
		}
		u.config.Schema = append(json.RawMessage{}, text...) // an empty file is still a schema to refuse
	}
	return nil
}

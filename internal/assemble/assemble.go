// Package assemble turns Settings into the config of an agent, one file a stage.
package assemble

import (
	"context"
	"errors"
	"slices"
	"strings"

	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/internal/version"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/tools/command"
	"agentctl/pkg/tools/shell"
	"agentctl/pkg/workspace"
)

// A Setup builds an agent's config, and owns what that needs kept open.
type Setup struct {
	// After a failure, Config still holds what was known by then.
	Config agent.Config
	// Workspace is for each run to be given. It has no folder if nothing needs one,
	// or if each task has its own.
	Workspace *workspace.Workspace
	// Warnings are for each run to pass on.
	Warnings []agent.Warning

	settings       config.Settings
	complain       func(ctx context.Context, message string)
	models         []catalog.Resolved // the first, the fallbacks, then the sub-agents' own; none in a replay
	subAgentModels []llm.Model
	launcher       *command.Launcher
	shell          *shell.Shell
	saved          savedState
	closers        []func()

	group         string   // see UndoTogether
	own           []string // see AddOwn
	folderForEach bool     // each task has its own, and Workspace none
	callsNoModel  bool
}

// New returns a Setup that is yet to be built. It tells complain of what
// goes wrong when no event can.
func New(s config.Settings, complain func(ctx context.Context, message string)) *Setup {
	model := llm.Model{Vendor: s.Model.Provider, Name: s.Model.Name}
	if vendor, name, ok := strings.Cut(s.Model.Name, "/"); ok && s.Model.Provider == "" {
		model.Vendor, model.Name = vendor, name
	}
	retries := s.Limits.Retries
	if retries == 0 {
		retries = -1 // 0 is the default there
	}
	secrets := s.Model.Vendors().KeyVariables()
	u := &Setup{
		settings: s, complain: complain, Workspace: new(workspace.Workspace),
		launcher: &command.Launcher{PassEnv: s.Tools.PassEnv, Secrets: secrets}, shell: newShell(s.Tools, s.Prompt.Skills, secrets),
	}
	u.Config = agent.Config{
		Model:  model,
		Labels: s.Output.LabelsByKey(), Version: version.Name(),
		NoNarration: !s.Prompt.Narrate,
		RawDeltas:   s.Prompt.RawDeltas,
		Limits: agent.Limits{
			MaxSteps: s.Limits.MaxSteps, MaxTotalTokens: s.Limits.MaxTotalTokens, MaxCost: s.Limits.MaxCost,
			Timeout: s.Limits.Timeout, Retries: retries,
		},
	}
	return u
}

// BuildForOne builds the config of a single run, which may have saved state.
func (u *Setup) BuildForOne(ctx context.Context) error { return u.build(ctx, u.openSavedState) }

// BuildForMany builds the config that many runs share. It returns what each task gets besides its own text.
func (u *Setup) BuildForMany(ctx context.Context) (attached agent.Task, err error) {
	if slices.Contains(u.settings.Input.Files, "-") {
		return attached, errors.New("-f - is for one run; name a file to attach to every task")
	}
	if attached, err = input.Await(ctx, input.Start(input.Sources{Files: u.settings.Input.Files, Encoding: u.settings.Input.Encoding, Strict: true}.Task)); err != nil {
		return attached, err
	}
	err = u.build(ctx, u.addModels)
	attached.Warnings = append(attached.Warnings, u.Warnings...)
	return attached, err
}

// BuildWithoutModel builds the rest of the config, for a caller that only uses the tools.
func (u *Setup) BuildWithoutModel(ctx context.Context) error {
	u.Config.Model.Provider = noModel{}
	return u.build(ctx, func(context.Context) error { return nil })
}

// noModel lets sub-agents be listed, though not called.
type noModel struct{}

func (noModel) Generate(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
	return llm.Reply{}, errors.New("a sub-agent needs a model; try it with `agentctl run`")
}

// build fills in the whole config. What can fail at once comes first, and the
// connection to the model opens while the tools start.
func (u *Setup) build(ctx context.Context, findModels func(context.Context) error) error {
	for _, stage := range []func(context.Context) error{u.openWorkspace, u.addWork, u.addHooks, u.addPrompt, u.addInstructions, u.addSchema, u.addFailOn, findModels, u.addProfile, u.addCommandChecks, u.addFacts, u.addTools, u.addSubAgents, u.refuseIdleWork, u.markGroup} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close releases what the config holds open.
func (u *Setup) Close() {
	for _, release := range slices.Backward(u.closers) {
		release()
	}
}

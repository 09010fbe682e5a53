// Package assemble turns [config.Settings] into an [agent.Config] and a workspace.
//
// Call [New], then one of [Setup.BuildForOne], [Setup.BuildForMany] and [Setup.BuildWithoutModel],
// and at the end [Setup.Close]. A single run also calls [Setup.Begin] and [Setup.Finish].
//
// The build is a list of stages, in Setup.build, and each file holds the stages of one topic.
// A new setting is read in the stage of its topic. The rules of a run belong in pkg, where a Go
// program gets them too; this package only translates settings, and refuses those that clash.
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

	settings    config.Settings
	complain    func(ctx context.Context, message string)
	models      []catalog.Resolved // the main model, its fallbacks, then the extra ones; none in a replay
	extraModels []llm.Model        // in the order of extraModelNames
	launcher    *command.Launcher
	shell       *shell.Shell
	saved       savedState
	closers     []func()

	undoGroup     string   // see UndoTogether
	ownFiles      []string // see AddOwn
	folderPerTask bool     // see LeaveWorkspaceToTasks
	callsNoModel  bool     // see CallNoModel
}

// New returns a Setup that is yet to be built. It calls complain for failures that come too
// late for an event, such as that of a hook on the last one.
func New(settings config.Settings, complain func(ctx context.Context, message string)) *Setup {
	secrets := settings.Model.Vendors().KeyVariables()
	return &Setup{
		Config: agent.Config{
			Model:       unresolvedModel(settings.Model),
			Labels:      settings.Output.LabelsByKey(),
			Version:     version.Name(),
			NoNarration: !settings.Prompt.Narrate,
			RawDeltas:   settings.Prompt.RawDeltas,
			Limits:      limitsOf(settings.Limits),
		},
		Workspace: new(workspace.Workspace),
		settings:  settings,
		complain:  complain,
		launcher:  &command.Launcher{PassEnv: settings.Tools.PassEnv, Secrets: secrets},
		shell:     newShell(settings.Tools, settings.Prompt.Skills, secrets),
	}
}

// unresolvedModel names the model in the events of a run whose build fails.
func unresolvedModel(given config.Model) llm.Model {
	if vendor, name, ok := strings.Cut(given.Name, "/"); ok && given.Provider == "" {
		return llm.Model{Vendor: vendor, Name: name}
	}
	return llm.Model{Vendor: given.Provider, Name: given.Name}
}

func limitsOf(given config.Limits) agent.Limits {
	limits := agent.Limits{
		MaxSteps:       given.MaxSteps,
		MaxTotalTokens: given.MaxTotalTokens,
		MaxCost:        given.MaxCost,
		Timeout:        given.Timeout,
		Retries:        given.Retries,
	}
	if given.Retries == 0 {
		limits.Retries = -1 // to the agent, 0 means its default
	}
	return limits
}

// BuildForOne builds the config of a single run, which may have saved state.
func (s *Setup) BuildForOne(ctx context.Context) error { return s.build(ctx, s.openSavedState) }

// BuildForMany builds the config that many runs share. It returns what each task gets besides its own text.
func (s *Setup) BuildForMany(ctx context.Context) (attached agent.Task, err error) {
	if slices.Contains(s.settings.Input.Files, "-") {
		return attached, errors.New("-f - is for one run; name a file to attach to every task")
	}
	files := input.Sources{Files: s.settings.Input.Files, Encoding: s.settings.Input.Encoding, Strict: true}
	attached, err = input.Interruptible(ctx, files.Task)
	if err != nil {
		return attached, err
	}
	err = s.build(ctx, s.addModels)
	attached.Warnings = append(attached.Warnings, s.Warnings...)
	return attached, err
}

// BuildWithoutModel builds the rest of the config, for a caller that only uses the tools.
func (s *Setup) BuildWithoutModel(ctx context.Context) error {
	s.Config.Model.Provider = noModel{}
	return s.build(ctx, func(context.Context) error { return nil })
}

// noModel lets sub-agents be listed, though not called.
type noModel struct{}

func (noModel) Generate(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
	return llm.Reply{}, errors.New("a sub-agent needs a model; try it with `agentctl run`")
}

// build fills in the whole config. What can fail at once comes first, and the
// connection to the model opens while the tools start.
func (s *Setup) build(ctx context.Context, findModels func(context.Context) error) error {
	stages := []func(context.Context) error{
		s.openWorkspace,
		s.addWork,
		s.addHooks,
		s.addPrompt,
		s.addInstructions,
		s.addSchema,
		s.addFailOn,
		findModels,
		s.addProfile,
		s.addCommandChecks,
		s.addFacts,
		s.addTools,
		s.addSubAgents,
		s.refuseUnlessWriting,
		s.markGroup,
	}
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close releases what the config holds open.
func (s *Setup) Close() {
	for _, release := range slices.Backward(s.closers) {
		release()
	}
}

package assemble

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm/replay"
	"agentctl/pkg/runs"
	"agentctl/pkg/workspace"
)

// savedState is what --session, --record and --replay add to a run.
type savedState struct {
	conversation *agent.Session
	recorder     *replay.Recorder
	player       *replay.Player
}

// openSavedState opens the files, and finds the models that they or the flags name.
func (s *Setup) openSavedState(ctx context.Context) error {
	conversation, err := s.openConversation(ctx)
	if err != nil {
		return err
	}
	if conversation != nil {
		s.saved.conversation = conversation
		s.closers = append(s.closers, func() { conversation.Close() })
		if err := s.carryOver(conversation.Profile()); err != nil {
			return err
		}
	}
	switch state := s.settings.State; {
	case state.Replay != "" && state.Record != "":
		return errors.New("--record and --replay exclude each other; keep one")
	case state.Replay != "":
		return s.replayFrom(ctx, state.Replay)
	case state.Record != "":
		return s.recordTo(ctx, state.Record)
	}
	return s.addModels(ctx)
}

func (s *Setup) replayFrom(ctx context.Context, path string) error {
	player, err := input.Interruptible(ctx, func() (*replay.Player, error) { return replay.Open(path) })
	if err != nil {
		return err
	}
	s.saved.player = player
	s.closers = append(s.closers, func() { player.Close() })
	s.useModels(player.Models())
	return nil
}

func (s *Setup) recordTo(ctx context.Context, path string) error {
	recorder, err := input.Interruptible(ctx, func() (*replay.Recorder, error) { return replay.Create(path, nil) })
	if err != nil {
		return err
	}
	s.saved.recorder = recorder
	return s.addModelsThrough(ctx, recorder)
}

// openConversation opens the conversation of --session or --continue. Without either it returns nil.
func (s *Setup) openConversation(ctx context.Context) (*agent.Session, error) {
	switch state := s.settings.State; {
	case state.Session != "":
		return agent.OpenSession(state.Session)
	case state.Continue != "":
		kept, err := runs.Find(workspace.DefaultStateDir(), s.settings.Tools.Workspace, state.Continue)
		if err != nil {
			return nil, err
		}
		return agent.Continue(ctx, kept)
	}
	return nil, nil
}

// addProfile notes what a later command needs to go on with the same model.
func (s *Setup) addProfile(context.Context) error {
	profile := agent.Profile{
		Provider: s.Config.Model.Vendor,
		Model:    s.Config.Model.Name,
		API:      s.settings.Model.API,
		System:   s.Config.System,
	}
	if len(s.models) > 0 && s.addressGiven(profile.Provider) {
		profile.BaseURL = config.WithoutCredentials(s.models[0].BaseURL)
	}
	s.Config.Profile = profile
	return nil
}

// carryOver applies a session's model and system prompt, unless this command
// line has its own.
func (s *Setup) carryOver(last agent.Profile) error {
	named := s.settings.Sources.Named
	if last.Model == "" {
		return nil
	}
	if !named("system") && !named("system-file") {
		s.Config.System = last.System
	}
	provider, model := s.modelAfter(last)
	if provider != last.Provider {
		return nil
	}
	// Even another model of this provider is looked for at the session's server.
	s.settings = s.settings.WithModel(provider, model)
	if !s.settings.Sources.Has("api") {
		s.settings.Model.API = last.API
	}
	if last.BaseURL == "" || s.addressGiven(s.settings.Model.Provider) {
		return nil
	}
	// The address is not trusted: the session may come from a shared cache, or a model may have edited it.
	if !isLoopback(last.BaseURL) {
		return fmt.Errorf("the session was held with %s, and no key goes to a host that only a session names; give that --base-url again",
			last.BaseURL)
	}
	s.settings.Model.BaseURL = last.BaseURL
	return nil
}

// modelAfter returns the provider and model with which a session goes on: its last ones,
// but for what this command line names.
func (s *Setup) modelAfter(last agent.Profile) (provider, model string) {
	given, named := s.settings.Model, s.settings.Sources.Named
	switch {
	case named("provider") && named("model"):
		return given.Provider, given.Name
	case named("provider"):
		return given.Provider, last.Model
	case !named("model"):
		return last.Provider, last.Model
	}
	vendor := given.VendorOf(given.Name)
	if vendor == "" && last.BaseURL != "" { // a bare name is looked for at the session's own server
		return last.Provider, given.Name
	}
	return vendor, strings.TrimPrefix(given.Name, vendor+"/")
}

// addressGiven reports whether a setting or a variable gives provider an address other than its default.
func (s *Setup) addressGiven(provider string) bool {
	return s.settings.Model.BaseURL != "" || s.settings.Model.Vendors().Moved(provider)
}

// Begin gives the task of a single run its workspace and its saved state.
func (s *Setup) Begin(ctx context.Context, task *agent.Task) (err error) {
	task.Workspace = s.Workspace
	task.Patch, err = s.openPatch(ctx)
	if err != nil {
		return err
	}
	if s.saved.player != nil {
		s.saved.player.Begin(task.Text, task.Files)
	}
	if s.saved.recorder != nil {
		s.saved.recorder.Begin(task.Text, task.Files, s.models...)
	}
	task.Session = s.saved.conversation
	if task.Session == nil {
		return nil
	}
	return task.Session.SetProfile(s.Config.Profile)
}

// Finish closes the file of --record, and returns an error if the recording is not whole.
func (s *Setup) Finish() error {
	if s.saved.recorder == nil {
		return nil
	}
	return s.saved.recorder.Close()
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}

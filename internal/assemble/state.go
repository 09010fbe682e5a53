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
func (u *Setup) openSavedState(ctx context.Context) (err error) {
	if u.saved.conversation, err = u.openConversation(ctx); err != nil {
		return err
	}
	if u.saved.conversation != nil {
		u.closers = append(u.closers, func() { u.saved.conversation.Close() })
		if err := u.carryOver(u.saved.conversation.Profile()); err != nil {
			return err
		}
	}
	switch {
	case u.settings.State.Replay != "" && u.settings.State.Record != "":
		return errors.New("--record and --replay exclude each other; keep one")
	case u.settings.State.Replay != "":
		if u.saved.player, err = input.Await(ctx, input.Start(func() (*replay.Player, error) { return replay.Open(u.settings.State.Replay) })); err != nil {
			return err
		}
		u.closers = append(u.closers, func() { u.saved.player.Close() })
		u.useModels(u.saved.player.Models())
		return nil
	case u.settings.State.Record != "":
		if u.saved.recorder, err = input.Await(ctx, input.Start(func() (*replay.Recorder, error) { return replay.Create(u.settings.State.Record, nil) })); err != nil {
			return err
		}
		return u.addModelsThrough(ctx, u.saved.recorder)
	}
	return u.addModels(ctx)
}

// openConversation returns nil if the run begins one that no file is to keep.
func (u *Setup) openConversation(ctx context.Context) (*agent.Session, error) {
	switch state := u.settings.State; {
	case state.Session != "":
		return agent.OpenSession(state.Session)
	case state.Continue != "":
		kept, err := runs.Find(workspace.DefaultStateDir(), u.settings.Tools.Workspace, state.Continue)
		if err != nil {
			return nil, err
		}
		return agent.Continue(ctx, kept)
	}
	return nil, nil
}

// addProfile notes what a later command needs to go on with the same model.
func (u *Setup) addProfile(context.Context) error {
	profile := agent.Profile{Provider: u.Config.Model.Vendor, Model: u.Config.Model.Name, API: u.settings.Model.API, System: u.Config.System}
	if len(u.models) > 0 && u.addressGiven(profile.Provider) {
		profile.BaseURL = config.WithoutCredentials(u.models[0].BaseURL)
	}
	u.Config.Profile = profile
	return nil
}

// carryOver applies a session's model and system prompt, unless this command
// line has its own.
func (u *Setup) carryOver(last agent.Profile) error {
	named := u.settings.Sources.Named
	if last.Model == "" {
		return nil
	}
	if !named("system") && !named("system-file") {
		u.Config.System = last.System
	}
	provider, model := last.Provider, last.Model
	if named("model") {
		model = u.settings.Model.Name
	}
	if vendor := u.settings.Model.VendorOf(model); named("provider") {
		provider = u.settings.Model.Provider
	} else if named("model") && (vendor != "" || last.BaseURL == "") {
		provider, model = vendor, strings.TrimPrefix(model, vendor+"/")
	}
	if provider != last.Provider {
		return nil
	}
	// Even another model of this provider is looked for at the session's server.
	u.settings = u.settings.WithModel(provider, model)
	if !u.settings.Sources.Has("api") {
		u.settings.Model.API = last.API
	}
	if last.BaseURL == "" || u.addressGiven(u.settings.Model.Provider) {
		return nil
	}
	// A session may come from a cache or from a model's hands.
	if !isLoopback(last.BaseURL) {
		return fmt.Errorf("the session was held with %s, and no key goes to a host that only a session names; give that --base-url again", last.BaseURL)
	}
	u.settings.Model.BaseURL = last.BaseURL
	return nil
}

func (u *Setup) addressGiven(provider string) bool {
	return u.settings.Model.BaseURL != "" || u.settings.Model.Vendors().Moved(provider)
}

// Begin gives the task of a single run its workspace and its saved state.
func (u *Setup) Begin(ctx context.Context, task *agent.Task) (err error) {
	task.Workspace = u.Workspace
	if task.Patch, err = u.openPatch(ctx); err != nil {
		return err
	}
	if u.saved.player != nil {
		u.saved.player.Begin(task.Text, task.Files)
	}
	if u.saved.recorder != nil {
		u.saved.recorder.Begin(task.Text, task.Files, u.models...)
	}
	if task.Session = u.saved.conversation; task.Session == nil {
		return nil
	}
	return task.Session.SetProfile(u.Config.Profile)
}

// Finish reports whether the recording is whole.
func (u *Setup) Finish() error {
	if u.saved.recorder == nil {
		return nil
	}
	return u.saved.recorder.Close()
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}

package main

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm/replay"
)

// savedState is what --session, --record and --replay add to a run.
type savedState struct {
	*setup
	conversation *agent.Session
	recorder     *replay.Recorder
	player       *replay.Player
}

// findModels opens the files, and finds the models that they or the flags name.
func (st *savedState) findModels(ctx context.Context) (err error) {
	if st.session != "" {
		if st.conversation, err = agent.OpenSession(st.session); err != nil {
			return err
		}
		st.closers = append(st.closers, func() { st.conversation.Close() })
		if err := st.carryOver(st.conversation.Profile()); err != nil {
			return err
		}
	}
	switch {
	case st.replay != "" && st.record != "":
		return usageErrorf("--record and --replay exclude each other; keep one")
	case st.replay != "":
		if st.player, err = input.Await(ctx, input.Start(func() (*replay.Player, error) { return replay.Open(st.replay) })); err != nil {
			return err
		}
		st.useModels(st.player.Models())
		return nil
	case st.record != "":
		if info, err := os.Stat(st.record); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
			return usageErrorf("--record cannot write to a pipe, which could hold up the run; name a file")
		}
		if st.recorder, err = replay.Create(st.record, nil); err != nil {
			return err
		}
		return st.addModelsThrough(ctx, st.recorder)
	}
	return st.addModels(ctx)
}

// carryOver applies a session's model and system prompt, unless this command
// line has its own.
func (st *savedState) carryOver(last agent.Profile) error {
	named := func(key string) bool { return st.sources[key].named }
	if last.Model == "" {
		return nil
	}
	if !named("system") && !named("system-file") {
		st.config.System = last.System
	}
	provider, model := last.Provider, last.Model
	if named("model") {
		model = st.model
	}
	if vendor := st.vendorOf(model); named("provider") {
		provider = st.provider
	} else if named("model") && (vendor != "" || last.BaseURL == "") {
		provider, model = vendor, strings.TrimPrefix(model, vendor+"/")
	}
	if provider != last.Provider {
		return nil
	}
	// Even another model of this provider is looked for at the session's server.
	st.provider, st.model = provider, model
	st.dropForeign(st.provider)
	if !st.isSet("api") {
		st.api = last.API
	}
	if last.BaseURL == "" || st.addressGiven(st.provider) {
		return nil
	}
	// A session may come from a cache or from a model's hands.
	if !isLoopback(last.BaseURL) {
		return fmt.Errorf("the session was held with %s, and no key goes to a host that only a session names; give that --base-url again", last.BaseURL)
	}
	st.baseURL = last.BaseURL
	return nil
}

func (st *savedState) addressGiven(provider string) bool {
	return st.baseURL != "" || st.knownVendors().Moved(provider)
}

// begin ties the saved state to the task.
func (st *savedState) begin(task *agent.Task) error {
	if st.player != nil {
		st.player.Begin(task.Text, task.Files)
	}
	if st.recorder != nil {
		st.recorder.Begin(task.Text, task.Files, st.models...)
	}
	if task.Session = st.conversation; task.Session == nil {
		return nil
	}
	profile := agent.Profile{Provider: st.config.Model.Vendor, Model: st.config.Model.Name, API: st.api, System: st.config.System}
	if st.player == nil && st.addressGiven(profile.Provider) {
		profile.BaseURL = withoutCredentials(st.models[0].BaseURL)
	}
	return task.Session.SetProfile(profile)
}

// finish reports whether the recording is whole.
func (st *savedState) finish() error {
	if st.recorder == nil {
		return nil
	}
	return st.recorder.Close()
}

func withoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && (parsed.Hostname() == "localhost" || net.ParseIP(parsed.Hostname()).IsLoopback())
}

package main

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"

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
	if named("model") || named("provider") && st.provider != last.Provider {
		return nil
	}
	st.provider, st.model = last.Provider, last.Model
	if !named("api") {
		st.api = last.API
	}
	if named("base-url") || withoutCredentials(st.baseURL) == last.BaseURL {
		return nil
	}
	// A session may come from a cache or from a model's hands.
	if last.BaseURL != "" && !isLoopback(last.BaseURL) {
		return fmt.Errorf("the session was held with %s, and no key goes to a host that only a session names; give that --base-url again", last.BaseURL)
	}
	st.baseURL = last.BaseURL
	return nil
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
	return task.Session.SetProfile(agent.Profile{
		Provider: st.config.Model.Vendor, Model: st.config.Model.Name,
		API: st.api, BaseURL: withoutCredentials(st.baseURL), System: st.config.System,
	})
}

// finish reports whether the recording is whole.
func (st *savedState) finish() error {
	if st.recorder == nil {
		return nil
	}
	return st.recorder.Close()
}

// refuseOverwrite keeps --log and --record off the run's other files.
func (s *settings) refuseOverwrite(stdin *os.File) error {
	paths := append([]string{s.log, s.record, s.session, s.replay, s.config, s.schema, s.mcpConfig}, s.files...)
	paths = append(paths, s.systemFiles...)
	for i, written := range paths[:2] {
		if written == "" {
			continue
		}
		target, err := os.Stat(written)
		if err == nil && !target.Mode().IsRegular() {
			continue
		}
		piped, _ := stdin.Stat()
		clash := os.SameFile(target, piped)
		for _, other := range paths[i+1:] {
			info, _ := os.Stat(other)
			clash = clash || os.SameFile(target, info) || filepath.Clean(written) == filepath.Clean(other)
		}
		if clash {
			return fmt.Errorf("%s would be overwritten while the run uses it; give --log and --record files of their own", written)
		}
	}
	return nil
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

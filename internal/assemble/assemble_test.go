package assemble

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
	"agentctl/pkg/agent"
)

const loopback = "http://127.0.0.1:1/v1"

// newSetup returns a Setup for a config file and flags. It connects to no model.
func newSetup(t *testing.T, configText string, args ...string) *Setup {
	t.Helper()
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("OPENAI_BASE_URL", "")
	path := filepath.Join(t.TempDir(), "agent.yaml")
	if err := os.WriteFile(path, []byte(configText), 0o600); err != nil {
		t.Fatal(err)
	}
	root, run := new(cobra.Command), new(cobra.Command)
	root.AddCommand(run)
	run.SetContext(t.Context())
	f := config.NewFlags()
	for _, group := range []*pflag.FlagSet{f.Model, f.Prompt, f.Tools, f.Limits, f.Checks, f.Work, f.State, f.ConfigFiles} {
		run.Flags().AddFlagSet(group)
	}
	if err := run.ParseFlags(append([]string{"--no-config", "-c", path, "-C", t.TempDir()}, args...)); err != nil {
		t.Fatal(err)
	}
	settings, err := f.Load(run)
	if err != nil {
		t.Fatal(err)
	}
	s := New(settings, func(_ context.Context, message string) { t.Error(message) })
	t.Cleanup(s.Close)
	s.CallNoModel()
	return s
}

func TestEachModelGetsItsOwnRole(t *testing.T) {
	s := newSetup(t, `
providers: [{name: local, base-url: "`+loopback+`"}]
model: local/main
fallback: [local/spare]
escalate: [second, third]
reviewer: critic
agents: [{name: a, description: a}, {name: b, description: b, model: small}]`)
	if err := s.BuildForOne(t.Context()); err != nil {
		t.Fatal(err)
	}
	c := s.Config
	got := []string{c.Model.Name, c.Fallbacks[0].Name, c.SubAgents[1].Model.Name, c.Escalate[0].Name, c.Escalate[1].Name, c.Reviewer.Name}
	if want := []string{"main", "spare", "small", "second", "third", "critic"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if len(c.Fallbacks) != 1 || c.SubAgents[0].Model != nil || c.Reviewer.Vendor != "local" {
		t.Errorf("got the fallbacks %v, the sub-agents %v and the reviewer %v", c.Fallbacks, c.SubAgents, c.Reviewer)
	}
}

func TestASessionKeepsItsModelUnlessFlagsNameAnother(t *testing.T) {
	for _, test := range []struct {
		sessionURL, args string
		want             string // provider, model and address
	}{
		{"", "", "openai old "},
		{loopback, "", "openai old " + loopback},
		{loopback, "-m new", "openai new " + loopback},
		{loopback, "-m openai/new", "openai new " + loopback},
		{loopback, "--provider openai", "openai old " + loopback},
		{loopback, "--base-url " + loopback + "2", "openai old " + loopback + "2"},
		{loopback, "-m anthropic/new", " anthropic/new "},
		{loopback, "--provider anthropic -m new", "anthropic new "},
		{"", "-m new", " new "},
	} {
		s := newSetup(t, "", strings.Fields(test.args)...)
		err := s.carryOver(agent.Profile{Provider: "openai", Model: "old", BaseURL: test.sessionURL})
		m := s.settings.Model
		if got := m.Provider + " " + m.Name + " " + m.BaseURL; got != test.want || err != nil {
			t.Errorf("at %q with %q: got %q, %v; want %q", test.sessionURL, test.args, got, err, test.want)
		}
	}
}

func TestASessionCannotChooseWhereTheKeyGoes(t *testing.T) {
	s := newSetup(t, "")
	err := s.carryOver(agent.Profile{Provider: "openai", Model: "old", BaseURL: "https://gateway.invalid"})
	if err == nil || s.settings.Model.BaseURL != "" {
		t.Errorf("got the address %q and %v", s.settings.Model.BaseURL, err)
	}
}

// mayWrite is decided before the tools exist, and must not miss a run that the agent takes for
// a writing one: such a run would have no folder for its copy.
func TestMayWriteAgreesWithTheAgent(t *testing.T) {
	const commandTool = "commands: [{name: c, description: c, run: [go]}]"
	for _, test := range []struct {
		configText, args string
		writes           bool
	}{
		{"", "--tools=read", false},
		{"", "--tools=write", true},
		{commandTool, "", false},
		{commandTool, "--apply=never", true},
		{commandTool, "--branch=b", true},
		{commandTool, "--protect=a", true},
		{commandTool, "--only-change=a", true},
	} {
		s := newSetup(t, test.configText, strings.Fields(test.args)...)
		if err := s.BuildWithoutModel(t.Context()); err != nil {
			t.Fatal(err)
		}
		if ours, agents := s.mayWrite(), s.Config.WritesIn(s.Workspace); ours != test.writes || agents != test.writes {
			t.Errorf("%q with %q: we say %v, and the agent %v", test.configText, test.args, ours, agents)
		}
	}
}

func TestASubAgentsToolsAreGroupsOrPatterns(t *testing.T) {
	s := newSetup(t, "agents: [{name: a, description: a, tools: [calculator, 'edit_*']}]", "--tools=calculator,write")
	if err := s.BuildWithoutModel(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := s.Config.SubAgents[0].Tools; !slices.Equal(got, []string{"calculator", "edit_file"}) {
		t.Errorf("got %q", got)
	}
	if _, err := s.toolNames([]string{"calculator", "no_such_*"}); err == nil {
		t.Error("a pattern that matches no tool was accepted")
	}
}

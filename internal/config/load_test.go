package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// load returns the settings of a command line that has every shared flag, and no user's file.
func load(t *testing.T, args ...string) (Settings, *pflag.FlagSet, error) {
	t.Helper()
	root, run := new(cobra.Command), new(cobra.Command)
	root.AddCommand(run)
	run.SetContext(t.Context())
	f := NewFlags()
	for _, group := range []*pflag.FlagSet{f.Output, f.Input, f.Model, f.Prompt, f.Tools, f.Limits, f.Checks, f.Work, f.State, f.ConfigFiles} {
		run.Flags().AddFlagSet(group)
	}
	if err := run.ParseFlags(append([]string{"--no-config"}, args...)); err != nil {
		t.Fatal(err)
	}
	s, err := f.Load(run)
	return s, run.Flags(), err
}

func mustLoad(t *testing.T, args ...string) Settings {
	t.Helper()
	s, _, err := load(t, args...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// writeConfig returns the path of a config file in a new folder.
func writeConfig(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "agent.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// A flag that is added later is held to this too.
func TestEveryFlagIsAlsoAVariableAndAKey(t *testing.T) {
	_, flags, _ := load(t)
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "config" || flag.Name == "no-config" {
			return
		}
		t.Run(flag.Name, func(t *testing.T) {
			// Every type parses "1". That few flags find it valid does not matter here.
			path := writeConfig(t, flag.Name+": 1")
			s, _, _ := load(t, "-c", path)
			if got := s.Sources.Name(flag.Name); got != path {
				t.Errorf("with a key, the source is %q", got)
			}
			t.Setenv(variableFor(flag.Name), "1")
			s, _, _ = load(t, "-c", path)
			if got := s.Sources.Name(flag.Name); !strings.HasPrefix(got, variableFor(flag.Name)) {
				t.Errorf("with a variable too, the source is %q", got)
			}
		})
	})
}

func TestGuardsAddUpWhileOtherListsAreReplaced(t *testing.T) {
	weak := writeConfig(t, "{deny: [a], system: [weak], allow: ['shell(*)', fetch]}")
	strong := writeConfig(t, "{deny: [b, d], system: [strong]}")
	t.Setenv("AGENTCTL_DENY", "c")
	s := mustLoad(t, "-c", weak, "-c", strong, "--deny=d", "--allow=shell(ls)")
	for _, list := range []struct{ got, want []string }{
		{s.Tools.Deny, []string{"a", "b", "c", "d"}},
		{s.Tools.Allow, []string{"fetch", "shell(ls)"}},
		{s.Prompt.System, []string{"strong"}},
	} {
		if !slices.Equal(list.got, list.want) {
			t.Errorf("got %q, want %q", list.got, list.want)
		}
	}
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	const address = "http://127.0.0.1:1"
	for _, test := range []struct {
		server, flag string
		isKept       bool
	}{
		{"model: openai/a", "--model=openai/b", true},
		{"model: openai/a", "--model=anthropic/b", false},
		{"provider: openai\nmodel: a", "--model=anthropic/b", false},
		{"provider: openai", "--provider=anthropic", false},
		{"base-url: " + address, "--base-url=" + address, true},
		{"base-url: " + address, "--base-url=" + address + "0", false},
		{"", "--model=anthropic/b", true},
	} {
		s := mustLoad(t, "-c", writeConfig(t, "key-command: secret\nheader: {A: b}\n"+test.server), test.flag)
		hasCommand, hasHeader := s.Model.KeyCommand != "", len(s.Model.Headers) > 0
		if hasCommand != test.isKept || hasHeader != test.isKept {
			t.Errorf("%q with %s gave %+v", test.server, test.flag, s.Model)
		}
	}
}

func TestAVariantLeavesTheSettingsAlone(t *testing.T) {
	s := mustLoad(t, "-c", writeConfig(t, "{model: openai/a, key-command: secret}"))
	if other := s.WithModel("anthropic", "b"); other.Model.KeyCommand != "" || other.Sources.Has("key-command") {
		t.Errorf("the variant has %+v", other.Model)
	}
	if s.Model.KeyCommand != "secret" || !s.Sources.Has("key-command") {
		t.Errorf("the original has %+v", s.Model)
	}
}

func TestPathsStartFromTheConfigFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the expected lines are quoted for sh")
	}
	path := writeConfig(t, "{file: [a, /b, '-', '{{c}}'], key-command: sh agent.yaml agent.yaml, hook: {done: ./h x}, until: ./test}")
	dir := filepath.Dir(path)
	s := mustLoad(t, "-c", path)
	got := slices.Concat(s.Input.Files, []string{s.Model.KeyCommand}, s.Tools.Hooks, s.Checks.Until)
	want := []string{dir + "/a", "/b", "-", "{{c}}", "sh '" + dir + "'/agent.yaml agent.yaml", "done='" + dir + "'/./h x", "./test"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestTheFormatIsKnownDespiteAnError(t *testing.T) {
	t.Setenv("AGENTCTL_MAX_STEPS", "many")
	s, _, err := load(t, "-c", writeConfig(t, "{no-such-key: a, format: json}"))
	if err == nil || !strings.HasPrefix(err.Error(), "AGENTCTL_MAX_STEPS: ") || s.Output.Format != "json" {
		t.Errorf("got the format %q and %v", s.Output.Format, err)
	}
}

func TestDescribeMasksSecrets(t *testing.T) {
	for _, arg := range []string{
		"--header=X-Key: hunter2", "--header=hunter2", `--param=api_key="hunter2"`,
		"--key-command=echo hunter2", "--key-command=KEY=hunter2 get",
		"--base-url=http://me:hunter2@127.0.0.1", "--base-url=http://127.0.0.1?key=hunter2",
	} {
		s, flags, _ := load(t, arg)
		shown, err := json.Marshal(s.Describe(flags))
		if err != nil || strings.Contains(string(shown), "hunter2") {
			t.Errorf("%s is shown as %s, %v", arg, shown, err)
		}
	}
}

package cli

import (
	"os"
	"regexp"
	"testing"

	"github.com/spf13/pflag"
)

func TestOptionsAreSpelledAsFlags(t *testing.T) {
	for _, c := range []struct{ field, value, want string }{
		{"MaxSteps", "", "--max-steps"},
		{"BaseURL", "", "--base-url"},
		{"API", "chat", "--api chat"},
		{"MCPConfig", "", "--mcp-config"},
		{"Allow", "fetch(x)", "--allow 'fetch(x)'"},
		{"Allow", "it's", `--allow 'it'\''s'`},
		{"Sandbox", "off", "--sandbox=off"},
		{"Fallbacks", "", "--fallback"},
		{"Model", "openai/gpt-5", "-m openai/gpt-5"},
	} {
		if got := spellOption(c.field, c.value); got != c.want {
			t.Errorf("%s %q is spelled %s, want %s", c.field, c.value, got, c.want)
		}
	}
}

func TestEveryOptionThatTheLibraryNamesIsAFlag(t *testing.T) {
	flags := map[string]bool{}
	for _, cmd := range NewRootCommand(Streams{}).Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags["--"+flag.Name], flags["-"+flag.Shorthand] = true, true })
	}
	source, err := os.ReadFile("../../pkg/x/option/names.go")
	if err != nil {
		t.Fatal(err)
	}
	declared := regexp.MustCompile(`= Option\{"(\w+)"\}`).FindAllStringSubmatch(string(source), -1)
	if len(declared) == 0 {
		t.Fatal("found no option")
	}
	for _, match := range declared {
		if flag := spellOption(match[1], ""); !flags[flag] {
			t.Errorf("the library names the option %s, but no command has %s", match[1], flag)
		}
	}
}

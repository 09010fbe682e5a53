package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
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
	named := regexp.MustCompile(`\boption\.(?:Name|With)\("(\w+)"`)
	err := filepath.WalkDir("../../pkg", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range named.FindAllStringSubmatch(string(source), -1) {
			if flag := spellOption(match[1], ""); !flags[flag] {
				t.Errorf("%s names the option %s, but no command has %s", path, match[1], flag)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

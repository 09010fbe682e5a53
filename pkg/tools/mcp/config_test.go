package mcp_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentctl/pkg/tools/mcp"
)

func getenv(name string) string {
	return map[string]string{"TOKEN": `a"${b}`, "HOST": "example.com"}[name]
}

const sampleConfig = `{"mcpServers": {
	"local": {"command": "${RUNNER:-npx}", "args": ["$HOST", "${ABSENT:-}"], "env": {"mixedCase": "${TOKEN}"}, "autoApprove": []},
	"remote": {"type": "http", "url": "https://${HOST}/mcp", "headers": {"Authorization": "Bearer ${TOKEN:-none}"}},
	"off": {"command": "${ABSENT}", "disabled": true}}}`

func TestParseConfig(t *testing.T) {
	got, err := mcp.ParseConfig([]byte(sampleConfig), getenv)
	want := mcp.Config{
		"local":  {Command: "npx", Args: []string{"$HOST", ""}, Env: map[string]string{"mixedCase": `a"${b}`}},
		"remote": {URL: "https://example.com/mcp", Headers: map[string]string{"Authorization": `Bearer a"${b}`}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestBadConfig(t *testing.T) {
	for text, want := range map[string]string{
		`{"mcpServers": `:           `write {"mcpServers"`,
		`{"servers": {}}`:           "no mcpServers",
		`{"mcpServers": {"a": {}}}`: `"a": it needs a "command" or a "url"`,
		`{"mcpServers": {"a": {"command": "x", "url": "http://x"}}}`:         "exactly one",
		`{"mcpServers": {"a": {"type": "sse", "url": "http://x"}}}`:          `"sse" is not supported`,
		`{"mcpServers": {"a": {"url": "example.com"}}}`:                      "http://",
		`{"mcpServers": {"a": {"command": "x", "env": {"K": "${ABSENT}"}}}}`: "ABSENT is not set",
		`{"mcpServers": {"a": {"command": "${HOST"}}}`:                       "not closed",
	} {
		if _, err := mcp.ParseConfig([]byte(text), getenv); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(sampleConfig)
	f.Fuzz(func(t *testing.T, text string) {
		config, _ := mcp.ParseConfig([]byte(text), getenv)
		for name, server := range config {
			if (server.Command == "") == (server.URL == "") {
				t.Errorf("accepted %s: %+v", name, server)
			}
		}
	})
}

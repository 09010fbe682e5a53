package mcp_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentctl/pkg/tools/mcp"
)

var host = mcp.Host{
	Workspace: "/src/app",
	Getenv: func(name string) string {
		return map[string]string{"TOKEN": `a"${b}`, "HOST": "example.com", "HOME": "/home/me"}[name]
	},
	ReadText: func(path string) ([]byte, error) {
		text, ok := map[string]string{
			"/src/app/.env":    "# keys\nexport A=pa$SWORD\nB='two words' # why\nPORT=1\n",
			"/src/app/bad.env": "hunter2 hunter2\n",
		}[filepath.ToSlash(path)]
		if !ok {
			return nil, fmt.Errorf("cannot open %s", path)
		}
		return []byte(text), nil
	},
}

const sampleConfig = `{"mcpServers": {
	"local": {"command": "${RUNNER:-npx}", "args": ["$HOST", "${ABSENT:-}"], "env": {"mixedCase": "${TOKEN}"}, "autoApprove": []},
	"remote": {"type": "http", "url": "https://${HOST}/mcp", "headers": {"Authorization": "Bearer ${TOKEN:-none}"}},
	"off": {"command": "${ABSENT}", "disabled": true}}}`

const editorsConfig = `// As VS Code saves it.
{"inputs": [], "servers": {
	"local": {"type": "stdio", "command": "${userHome}/bin/db", /* on a fixed port */ "args": ["${workspaceFolder}", 8080,],
		"envFile": "${workspaceFolder}/.env",
		"env": {"PORT": 12345678901234567890, "DEBUG": true, "NONE": null, "AT": "${env:HOST}", "OPTIONAL": "${env:ABSENT}"}},
	"remote": {"serverUrl": "https://example.com//mcp"},
	"off": {"command": "${input:path}", "enabled": false},
}}`

func TestParseConfig(t *testing.T) {
	for text, want := range map[string]mcp.Config{
		sampleConfig: {
			"local":  {Command: "npx", Args: []string{"$HOST", ""}, Env: map[string]string{"mixedCase": `a"${b}`}},
			"remote": {URL: "https://example.com/mcp", Headers: map[string]string{"Authorization": `Bearer a"${b}`}},
		},
		editorsConfig: {
			"local": {Command: "/home/me/bin/db", Args: []string{"/src/app", "8080"}, Env: map[string]string{
				"A": "pa$SWORD", "B": "two words", "PORT": "12345678901234567890", "DEBUG": "true", "AT": "example.com", "OPTIONAL": "",
			}},
			"remote": {URL: "https://example.com//mcp"},
		},
		`{"editor.tabSize": 2, "mcp": {"servers": {"a": {"command": "x"}}}}`: {"a": {Command: "x"}},
		`{"servers": {"command": "x", "args": []}, "mcp": {"command": "y"}}`: {"servers": {Command: "x"}, "mcp": {Command: "y"}},
		`{"servers": {"url": {"command": "x"}}}`:                             {"url": {Command: "x"}},
		`{"a": {"httpUrl": "http://x"}}`:                                     {"a": {URL: "http://x"}},
	} {
		got, err := mcp.ParseConfig([]byte(text), host)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestEntryThatIsNotUsedIsReported(t *testing.T) {
	for text, want := range map[string]string{
		`{"mcpServers": {"a": {"command": "x"}}, "b": {"command": "y"}, "editor": {}}`: "b: it is outside",
		`{"mcpServers": {"a": {"command": "x"}}, "servers": {"a": {"command": "y"}}}`:  "a: a later entry",
		`{"a": {"command": "y"}, "a": {"command": "x"}}`:                               "a: a later entry",
	} {
		var reports []string
		listening := host
		listening.LeftOut = func(server string, fault error) { reports = append(reports, fmt.Sprint(server, ": ", fault)) }
		got, err := mcp.ParseConfig([]byte(text), listening)
		if diff := cmp.Diff(mcp.Config{"a": {Command: "x"}}, got); err != nil || diff != "" {
			t.Error(text, err, diff)
		}
		if len(reports) != 1 || !strings.HasPrefix(reports[0], want) {
			t.Errorf("%s: reported %q", text, reports)
		}
	}
}

func TestBadConfig(t *testing.T) {
	one := func(entry string) string { return `{"mcpServers": {"a": ` + entry + `}}` }
	for text, want := range map[string]string{
		`{"mcpServers": `:          `write {"mcpServers"`,
		"{\n// why\n'servers': 1}": "line 3",
		`{"tools": {}}`:            "no mcpServers",
		one(`{}`):                  `"a": it needs a "command" or a "url"`,
		one(`{"command": "x", "url": "http://x"}`):          "exactly one",
		one(`{"type": "sse", "url": "http://x"}`):           `"sse" is not supported`,
		one(`{"url": "example.com"}`):                       "http://",
		one(`{"command": "x", "env": {"K": "${ABSENT}"}}`):  "ABSENT is not set",
		one(`{"command": "x", "args": ["${env:ABSENT}/"]}`): "ABSENT is not set",
		one(`{"command": "x", "args": ["${input:key}"]}`):   "asks a person",
		one(`{"command": "${HOST"}`):                        "not closed",
		one(`{"command": ["x"]}`):                           `"command" holds a list`,
		one(`{"command": "x", "args": "-v"}`):               `"args" must be a list`,
		one(`{"command": "x", "env": ["A=1"]}`):             `"env" must be an object`,
		one(`{"command": "x", "disabled": "true"}`):         `"disabled" must be true or false`,
		one(`{"command": "x", "envFile": "absent"}`):        "envFile: cannot open",
		one(`{"command": "x", "envFile": "bad.env"}`):       "not NAME=value",
	} {
		if _, err := mcp.ParseConfig([]byte(text), host); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(sampleConfig)
	f.Add(editorsConfig)
	f.Fuzz(func(t *testing.T, text string) {
		config, _ := mcp.ParseConfig([]byte(text), host)
		for name, server := range config {
			if (server.Command == "") == (server.URL == "") {
				t.Errorf("accepted %s: %+v", name, server)
			}
		}
	})
}

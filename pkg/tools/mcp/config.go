package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"agentctl/pkg/secret"
	"agentctl/pkg/tools/rule"
)

// A Config lists servers by name.
type Config map[string]Server

// A Server is a program to start, if it has a Command, or else a URL that speaks
// streamable HTTP.
type Server struct {
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Dir     string            `json:"cwd"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	// Optional makes a failure to start a warning, and the run goes without its tools.
	Optional bool `json:"optional"`
}

func (s Server) commandLine() []string { return append([]string{s.Command}, s.Args...) }

// learnSecrets tells a Masker the keys that the server is given, so that they are masked wherever they turn up.
func (s Server) learnSecrets(secrets *secret.Masker) {
	secrets.Learn("url", s.URL)
	for _, table := range []map[string]string{s.Env, s.Headers} {
		for name, value := range table {
			secrets.Learn(name, value)
		}
	}
}

// A Host is what a config file can refer to.
type Host struct {
	Workspace string // an absolute path
	Getenv    func(name string) string
	// ReadText reads the file that an envFile names.
	ReadText func(path string) ([]byte, error)
	// Deny holds the rules of a [tools.Policy]. A server whose tools they all deny is left out.
	Deny []string
	// LeftOut, if set, is called for each server that is left out. fault is nil for a denied one.
	// Otherwise it says why an optional entry is faulty, or that an entry is misplaced or repeated.
	LeftOut func(server string, fault error)
}

func (h Host) leaveOut(server string, fault error) {
	if h.LeftOut != nil {
		h.LeftOut(server, fault)
	}
}

// denies reports whether a rule such as NAME__* denies every tool of a server.
func (h Host) denies(server string) bool {
	return slices.ContainsFunc(h.Deny, func(text string) bool {
		r, err := rule.Parse(text, true)
		if err != nil {
			return false
		}
		return r.Glob == "" && strings.HasSuffix(r.Tool, "*") && r.Names(server+"__")
	})
}

// ParseConfig reads the file in which editors and other clients list their servers,
// comments and all. In its values ${VAR}, ${VAR:-default}, ${env:VAR} and the
// editors' ${workspaceFolder} are replaced; an empty variable counts as unset.
func ParseConfig(text []byte, host Host) (Config, error) {
	const shape = `write {"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}}`
	text = pretty.Spec(text) // keeps every offset
	err := json.Unmarshal(text, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(string(text[:max(0, syntax.Offset-1)]), "\n")
		return nil, fmt.Errorf("line %d: %w; %s", line, syntax, shape)
	}
	entries, found := entriesOf(gjson.ParseBytes(text), host)
	if !found {
		return nil, errors.New("there is no mcpServers or servers object; " + shape)
	}
	config := Config{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		e := entry{members: entries[name], host: host}
		if e.flag("disabled", false) || !e.flag("enabled", true) {
			continue
		}
		if host.denies(name) {
			host.leaveOut(name, nil)
			continue
		}
		switch server := e.server(); {
		case e.err == nil:
			config[name] = server
		case !server.Optional:
			return nil, fmt.Errorf(`MCP server %q: %w. To go without it, deny %s__* or mark it "optional": true`, name, e.err, name)
		default:
			host.leaveOut(name, e.err)
		}
	}
	return config, nil
}

// entriesOf finds the servers under any of the usual keys, or else at the top, as a plugin has them.
func entriesOf(file gjson.Result, host Host) (entries map[string]gjson.Result, found bool) {
	lists := listsIn(file)
	found = lists != nil
	entries = map[string]gjson.Result{}
	add := func(name string, members gjson.Result) {
		if earlier, repeated := entries[name]; repeated && earlier.Raw != members.Raw {
			host.leaveOut(name, errors.New("a later entry has the same name, and is used instead; rename one"))
		}
		entries[name] = members
	}
	for _, list := range lists {
		for name, members := range list.ForEach {
			add(name.Str, members)
		}
	}
	for name, members := range file.ForEach {
		switch {
		case lists == nil && members.IsObject():
			add(name.Str, members)
			found = found || isServer(members)
		case isServer(members): // not started, as it may be another setting of an editor
			host.leaveOut(name.Str, errors.New("it is outside the file's list of servers; move it in"))
		}
	}
	return entries, found
}

// listsIn returns the lists of servers in a file, the one that wins last.
func listsIn(file gjson.Result) (lists []gjson.Result) {
	for _, path := range []string{"mcp.servers", "servers", "mcpServers"} {
		if list := file.Get(path); list.IsObject() && !isServer(list) {
			lists = append(lists, list)
		}
	}
	return lists
}

// isServer tells a server from a list, which could have a server named "url".
func isServer(value gjson.Result) bool {
	return slices.ContainsFunc([]string{"command", "url", "httpUrl", "serverUrl"}, func(key string) bool {
		return value.Get(key).Type == gjson.String
	})
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

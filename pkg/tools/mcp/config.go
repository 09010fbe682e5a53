package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/subosito/gotenv"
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

// teach has the keys that the server is given masked wherever they turn up.
func (s Server) teach(secrets *secret.Masker) {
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
	// LeftOut, if set, hears of each such server, and with its fault of each optional one
	// and of each entry that is misplaced or repeated.
	LeftOut func(server string, fault error)
}

func (h Host) leaveOut(server string, fault error) {
	if h.LeftOut != nil {
		h.LeftOut(server, fault)
	}
}

func (h Host) denies(server string) bool {
	return slices.ContainsFunc(h.Deny, func(text string) bool {
		r, err := rule.Parse(text, true)
		return err == nil && r.Glob == "" && strings.HasSuffix(r.Tool, "*") && r.Names(server+"__")
	})
}

// ParseConfig reads the file in which editors and other clients list their servers,
// comments and all. In its values ${VAR}, ${VAR:-default}, ${env:VAR} and the
// editors' ${workspaceFolder} are replaced; an empty variable counts as unset.
func ParseConfig(text []byte, host Host) (Config, error) {
	const shape = `write {"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}}`
	text = pretty.Spec(text) // keeps every offset
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d: %w; %s", 1+strings.Count(string(text[:max(0, syntax.Offset-1)]), "\n"), syntax, shape)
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

// An entry reads one server, and keeps its first fault. Keys that other clients add
// are ignored.
type entry struct {
	members gjson.Result
	host    Host
	err     error
}

func (e *entry) failf(format string, args ...any) { e.err = cmp.Or(e.err, fmt.Errorf(format, args...)) }

func (e *entry) server() Server {
	s := Server{
		Command: e.text("command"), Args: e.list("args"), Env: e.env(), Dir: e.text("cwd"),
		URL: cmp.Or(e.text("url"), e.text("httpUrl"), e.text("serverUrl")), Headers: e.table("headers"),
		Optional: e.flag("optional", false),
	}
	if (s.Command == "") == (s.URL == "") {
		e.failf(`it needs a "command" or a "url"; give exactly one`)
	}
	if kind := e.text("type"); !slices.Contains([]string{"", "stdio", "local", "http", "streamable-http", "streamableHttp"}, kind) {
		e.failf(`type %q is not supported; use "stdio" or "http"`, kind)
	}
	// The URL is not quoted: it may hold a key.
	if u, err := url.Parse(s.URL); s.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		e.failf("its url is not valid; give one that starts with http:// or https://")
	}
	return s
}

func (e *entry) flag(key string, unset bool) bool {
	value := e.members.Get(key)
	if value.IsBool() {
		return value.Bool()
	} else if value.Type != gjson.Null {
		e.failf("%q must be true or false, without quotes", key)
	}
	return unset
}

func (e *entry) text(key string) string { return e.scalar(key, e.members.Get(key), false) }

// scalar takes a number or a boolean as it is written.
func (e *entry) scalar(key string, value gjson.Result, mayBeUnset bool) string {
	switch value.Type {
	case gjson.JSON:
		e.failf("%q holds a list or an object where a string belongs", key)
	case gjson.Number:
		return value.Raw
	}
	text, err := e.host.expand(value.String(), mayBeUnset)
	e.err = cmp.Or(e.err, err)
	return text
}

func (e *entry) list(key string) (items []string) {
	value := e.members.Get(key)
	if !value.IsArray() && value.Type != gjson.Null {
		e.failf(`%q must be a list, such as ["--port", "80"]`, key)
	}
	for _, item := range value.Array() {
		items = append(items, e.scalar(key, item, false))
	}
	return items
}

func (e *entry) table(key string) map[string]string {
	value := e.members.Get(key)
	if value.Type == gjson.Null {
		return nil
	} else if !value.IsObject() {
		e.failf(`%q must be an object, such as {"NAME": "value"}`, key)
	}
	table := map[string]string{}
	for name, item := range value.ForEach {
		if item.Type != gjson.Null {
			table[name.Str] = e.scalar(key, item, key == "env")
		}
	}
	return table
}

// env returns the variables of envFile, with those of env over them.
func (e *entry) env() map[string]string {
	own, path := e.table("env"), e.text("envFile")
	if path == "" || e.err != nil {
		return own
	}
	text, err := e.host.ReadText(within(e.host.Workspace, path))
	if err != nil {
		e.failf("envFile: %w", err)
	}
	// The library would expand the $ of a password, which the editors leave alone.
	const dollar = "\uF8FF"
	all, err := gotenv.Unmarshal(strings.ReplaceAll(string(text), "$", dollar))
	if err != nil { // its message quotes the line, which may hold a key
		e.failf("envFile: %s has a line that is not NAME=value; correct it", path)
		return nil
	}
	for name, value := range all {
		all[name] = strings.ReplaceAll(value, dollar, "$")
	}
	maps.Copy(all, own)
	return all
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

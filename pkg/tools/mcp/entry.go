package mcp

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/subosito/gotenv"
	"github.com/tidwall/gjson"
)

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
		Command:  e.text("command"),
		Args:     e.list("args"),
		Env:      e.env(),
		Dir:      e.text("cwd"),
		URL:      cmp.Or(e.text("url"), e.text("httpUrl"), e.text("serverUrl")),
		Headers:  e.table("headers"),
		Optional: e.flag("optional", false),
	}
	if (s.Command == "") == (s.URL == "") {
		e.failf(`it needs a "command" or a "url"; give exactly one`)
	}
	kind := e.text("type")
	if !slices.Contains([]string{"", "stdio", "local", "http", "streamable-http", "streamableHttp"}, kind) {
		e.failf(`type %q is not supported; use "stdio" or "http"`, kind)
	}
	// The URL is not quoted: it may hold a key.
	if s.URL != "" && !isHTTPURL(s.URL) {
		e.failf("its url is not valid; give one that starts with http:// or https://")
	}
	return s
}

func isHTTPURL(text string) bool {
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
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
	own := e.table("env")
	path := e.text("envFile")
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

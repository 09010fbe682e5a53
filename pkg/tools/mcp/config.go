package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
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
}

// entry is a Server as a file has it. Keys that other clients add are ignored.
type entry struct {
	Server
	Type     string `json:"type"`
	Disabled bool   `json:"disabled"`
}

// ParseConfig reads a {"mcpServers": …} file. In its values ${VAR} and
// ${VAR:-default} are replaced through getenv; an empty variable counts as unset.
func ParseConfig(text []byte, getenv func(string) string) (Config, error) {
	const shape = `write {"mcpServers": {"NAME": {"command": "PROGRAM", "args": []}}}`
	var file struct {
		Servers map[string]entry `json:"mcpServers"`
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return nil, fmt.Errorf("%w; %s", err, shape)
	}
	if file.Servers == nil {
		return nil, errors.New("there is no mcpServers object; " + shape)
	}
	config := Config{}
	for _, name := range slices.Sorted(maps.Keys(file.Servers)) {
		entry := file.Servers[name]
		if entry.Disabled {
			continue
		}
		err := entry.expand(getenv)
		if err == nil {
			err = entry.check()
		}
		if err != nil {
			return nil, fmt.Errorf("MCP server %q: %w", name, err)
		}
		config[name] = entry.Server
	}
	return config, nil
}

func (e *entry) check() error {
	if (e.Command == "") == (e.URL == "") {
		return errors.New(`it needs a "command" or a "url"; give exactly one`)
	}
	switch e.Type {
	case "", "stdio", "http", "streamable-http", "streamableHttp":
	default:
		return fmt.Errorf(`type %q is not supported; use "stdio" or "http"`, e.Type)
	}
	if e.URL != "" {
		// The URL is not quoted: it may hold a key.
		if u, err := url.Parse(e.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("its url is not valid; give one that starts with http:// or https://")
		}
	}
	return nil
}

func (s *Server) expand(getenv func(string) string) (err error) {
	replace := func(text string) string {
		if err == nil {
			text, err = expand(text, getenv)
		}
		return text
	}
	s.Command, s.Dir, s.URL = replace(s.Command), replace(s.Dir), replace(s.URL)
	for i, arg := range s.Args {
		s.Args[i] = replace(arg)
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for _, key := range slices.Sorted(maps.Keys(values)) {
			values[key] = replace(values[key])
		}
	}
	return err
}

// expand leaves a bare $VAR alone, unlike os.Expand: it may be meant for a shell.
func expand(text string, getenv func(string) string) (string, error) {
	var result strings.Builder
	for {
		before, rest, found := strings.Cut(text, "${")
		result.WriteString(before)
		if !found {
			return result.String(), nil
		}
		reference, after, closed := strings.Cut(rest, "}")
		if !closed {
			return "", errors.New("a ${ is not closed; write ${VAR} or ${VAR:-default}")
		}
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		switch value := getenv(name); {
		case value != "":
			result.WriteString(value)
		case hasFallback:
			result.WriteString(fallback)
		default:
			return "", fmt.Errorf("%[1]s is not set; set it, or write ${%[1]s:-default}", name)
		}
		text = after
	}
}

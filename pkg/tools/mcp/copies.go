package mcp

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/jsontext"
)

// ConnectForCopies is Connect for runs that work in private copies of w. Each copy
// gets programs of its own, which start in it and end with it, so what they write
// is part of the run's changes. Servers over HTTP stay shared.
func ConnectForCopies(
	ctx context.Context, config Config, w *workspace.Workspace, runnerOf func(*workspace.Workspace) *process.Runner,
) (*Servers, error) {
	programs := maps.Clone(config)
	maps.DeleteFunc(programs, func(_ string, server Server) bool { return server.Command == "" })
	if len(programs) == 0 {
		return Connect(ctx, config, runnerOf(w))
	}
	var servers *Servers
	list := func(w *workspace.Workspace) (err error) {
		servers, err = Connect(ctx, config.movedTo(w), runnerOf(w))
		if err != nil {
			return err
		}
		// The programs have listed their tools. Each copy will start its own.
		local := Servers{connections: slices.DeleteFunc(slices.Clone(servers.connections), (*connection).isRemote)}
		local.Close()
		return nil
	}
	// A program may write as it starts, so even its tools are listed in a copy.
	var err error
	if w.Dir() == "" {
		err = list(w)
	} else {
		err = change.Scratch(ctx, w, list)
	}
	if err != nil {
		return nil, err
	}

	// A copy needs exactly the programs whose tools are offered.
	programs = Config{}
	for _, c := range servers.connections {
		if server := config[c.name]; !c.isRemote() {
			server.Optional = false
			programs[c.name] = server
		}
	}
	servers.programsIn = func(ctx context.Context, w *workspace.Workspace) (*Servers, error) {
		return workspace.Attach(w, servers, func() (*Servers, func() error, error) {
			own, err := Connect(ctx, programs.movedTo(w), runnerOf(w))
			return own, func() error { own.Close(); return nil }, err
		})
	}
	return servers, nil
}

// in returns the connection that stands for c in w.
func (s *Servers) in(ctx context.Context, w *workspace.Workspace, c *connection) (*connection, error) {
	if s.programsIn == nil || c.isRemote() {
		return c, nil
	}
	own, err := s.programsIn(ctx, w)
	if err != nil {
		return nil, c.lost("the servers did not start in the private copy", err)
	}
	i := slices.IndexFunc(own.connections, func(other *connection) bool { return other.name == c.name })
	return own.connections[i], nil
}

// movedTo returns c with the paths into a copy's original made to lead into the copy.
func (c Config) movedTo(w *workspace.Workspace) Config {
	if w.Origin() == "" {
		return c
	}
	move := w.Relocate
	moved := Config{}
	for name, s := range c {
		s.Command = move(s.Command)
		s.Dir = move(s.Dir)
		s.Args = slices.Clone(s.Args)
		s.Env = maps.Clone(s.Env)
		for i, arg := range s.Args {
			s.Args[i] = move(arg)
		}
		for key, value := range s.Env {
			s.Env[key] = move(value)
		}
		moved[name] = s
	}
	return moved
}

// movedInput makes each argument that is a path into the original lead into the copy w. A model
// sees the original's paths in its task, and in the output of its shell.
func movedInput(input []byte, w *workspace.Workspace) []byte {
	if w.Origin() == "" {
		return input
	}
	opened := func(path string) string { return strings.TrimSuffix(string(jsontext.AppendString(nil, path)), `"`) }
	starts := regexp.MustCompile(`([^\\])` + regexp.QuoteMeta(opened(w.Origin())) + `("|/|\\\\)`)
	return starts.ReplaceAll(input, []byte("${1}"+strings.ReplaceAll(opened(w.Dir()), "$", "$$")+"${2}"))
}

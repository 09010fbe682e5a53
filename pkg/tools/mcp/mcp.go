// Package mcp offers the tools of Model Context Protocol servers to an agent.
//
//	servers, err := mcp.Connect(ctx, mcp.Config{"db": {Command: "db-server"}}, new(process.Runner))
//	if err != nil {
//		return err
//	}
//	defer servers.Close()
//	a, err := agent.New(agent.Config{Model: model, Tools: servers.Tools()})
//
// A server that dies is started again. If that does not help, the call fails with
// [tools.ErrServerLost], which ends its run. A call that may have reached the server is
// never sent again, since it may have taken effect.
//
// [ParseConfig] reads an editor's file of servers. [ConnectForCopies] is for runs in private copies.
//
// Revisions 2024-11-05 to 2026-07-28 of the protocol are spoken, over stdio and streamable HTTP.
// Only tools are used: not resources, prompts, roots, sampling, elicitation or OAuth. The list
// of tools is that of a server's first start.
//
// Inside, a connection is one server for as long as it is used. It opens a session for each
// start of the server, and a session talks through a link: stdio.go or http.go.
package mcp

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/workspace"
)

// Servers are the connections of one Config. Their tools are safe for
// concurrent use.
type Servers struct {
	connections []*connection
	warnings    []string
	// programsIn is set if each workspace has programs of its own.
	programsIn func(context.Context, *workspace.Workspace) (*Servers, error)
}

// Connect starts or reaches every server, side by side, and lists its tools. If one
// fails that is not optional, none is left running. Programs run outside runner's
// sandbox. ctx covers only the start.
func Connect(ctx context.Context, config Config, runner *process.Runner) (*Servers, error) {
	group, ctx := errgroup.WithContext(ctx)
	servers := &Servers{}
	pinner := new(process.Runner)
	for _, name := range slices.Sorted(maps.Keys(config)) {
		servers.connections = append(servers.connections, newConnection(name, config[name], runner, pinner))
	}
	failures := make([]error, len(servers.connections))
	for i, c := range servers.connections {
		group.Go(func() error {
			failures[i] = c.start(ctx)
			if c.server.Optional && ctx.Err() == nil {
				return nil
			}
			return failures[i]
		})
	}
	if err := group.Wait(); err != nil {
		servers.Close()
		return nil, err
	}
	servers.dropFailed(failures)
	return servers, nil
}

func (s *Servers) dropFailed(failures []error) {
	var started []*connection
	for i, c := range s.connections {
		if failures[i] == nil {
			started = append(started, c)
			continue
		}
		c.close()
		s.warnings = append(s.warnings, failures[i].Error())
	}
	s.connections = started
}

// Warnings says why optional servers were left out.
func (s *Servers) Warnings() []string { return s.warnings }

// Tools returns every server's tools, named SERVER__TOOL.
func (s *Servers) Tools() (all []tools.Tool) {
	for _, c := range s.connections {
		for _, listed := range c.listing.tools {
			all = append(all, s.adapt(c, listed))
		}
	}
	return all
}

// Close ends the sessions, and returns when the servers' programs are gone.
func (s *Servers) Close() {
	var closing sync.WaitGroup
	for _, c := range s.connections {
		closing.Go(c.close)
	}
	closing.Wait()
}

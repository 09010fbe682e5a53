// Package mcp offers the tools of Model Context Protocol servers to an agent.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/process"
)

const (
	// startLimit leaves time for a launcher such as npx to download the server.
	startLimit = time.Minute
	// closeLimit is how long a server has to end by itself.
	closeLimit = 500 * time.Millisecond
)

// Servers are the connections of one Config. Their tools are safe for
// concurrent use.
type Servers struct{ connections []*connection }

// Connect starts or reaches every server, side by side, and lists its tools. If
// one fails, none is left running. Programs run outside runner's sandbox. ctx
// covers only the start.
func Connect(ctx context.Context, config Config, runner *process.Runner) (*Servers, error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	servers := &Servers{}
	for _, name := range slices.Sorted(maps.Keys(config)) {
		c := &connection{name: name}
		if server := config[name]; server.Command != "" {
			c.link = newStdioLink(server, runner)
		} else {
			c.link = newHTTPLink(server)
		}
		servers.connections = append(servers.connections, c)
		group.Go(func() error {
			if err := c.open(ctx); err != nil {
				return fmt.Errorf("MCP server %q did not start: %w; check its entry in the MCP config", name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		servers.Close()
		return nil, err
	}
	return servers, nil
}

// Tools returns every server's tools, named SERVER__TOOL.
func (s *Servers) Tools() (all []tools.Tool) {
	for _, c := range s.connections {
		all = append(all, c.tools...)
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

// A link carries the messages of one server.
type link interface {
	sdk.Transport
	// cut ends the link at once, and with it all that waits for the server.
	cut()
	// release waits up to closeLimit for the server to end, then cuts the link.
	release()
	// explain returns what a person should hear of a failed exchange.
	explain(err error) error
}

type connection struct {
	name     string
	link     link
	session  *sdk.ClientSession
	tools    []tools.Tool
	progress progressRouter
}

func (c *connection) open(ctx context.Context) error {
	// The SDK may wait for a silent server after ctx has ended.
	stop := context.AfterFunc(ctx, c.link.cut)
	err := c.handshake(ctx)
	stop()
	if ctx.Err() != nil {
		if err = ctx.Err(); errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("it did not answer in time")
		}
	}
	if err != nil {
		c.link.release()
		return c.link.explain(err)
	}
	return nil
}

func (c *connection) handshake(ctx context.Context) (err error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "agentctl", Version: "1"}, &sdk.ClientOptions{
		Capabilities:                &sdk.ClientCapabilities{}, // no roots, sampling or prompts to the user
		ProgressNotificationHandler: c.progress.deliver,
	})
	if c.session, err = client.Connect(ctx, c.link, nil); err != nil {
		return err
	}
	if offers := c.session.InitializeResult().Capabilities; offers == nil || offers.Tools == nil {
		return nil
	}
	const maxTools = 10_000 // ends a list whose pages go in a circle
	for listed, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		if len(c.tools) == maxTools {
			return fmt.Errorf("it lists more than %d tools", maxTools)
		}
		tool, err := c.adapt(listed)
		if err != nil {
			return err
		}
		c.tools = append(c.tools, tool)
	}
	return nil
}

func (c *connection) close() {
	deadline := time.AfterFunc(closeLimit, c.link.cut)
	defer deadline.Stop()
	if c.session != nil {
		_ = c.session.Close() // the server may be gone already
	}
	c.link.release()
}

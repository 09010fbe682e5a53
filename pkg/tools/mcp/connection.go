package mcp

import (
	"context"
	"fmt"
	"sync"
	"time"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/process"
)

const (
	// maxFailures is how often in a row a server may leave a call unanswered.
	maxFailures = 2
	// outageLimit is how long a server over HTTP has to come back.
	outageLimit = 5 * time.Second
)

// A connection is one server, in as many sessions as it takes.
type connection struct {
	name    string
	server  Server
	runner  *process.Runner
	pins    *process.Pins
	listing listing // of the first session

	alive context.Context // ends with close
	stop  context.CancelFunc

	mu       sync.Mutex
	current  *pendingSession
	failures int // how often the server has left calls unanswered
	inARow   int // how many of those came after its last answer
}

// A pendingSession is a session that may still be opening. All calls wait for the same one.
type pendingSession struct {
	done    chan struct{}
	session *session // nil after a failure
	err     error
}

// newConnection pins the server's files with pinner. All servers share it, since several may write one file.
func newConnection(name string, server Server, runner, pinner *process.Runner) *connection {
	c := &connection{name: name, server: server, runner: runner}
	c.alive, c.stop = context.WithCancel(context.Background())
	if !c.isRemote() {
		// A restart must not run, outside the sandbox, what the model has written since.
		c.pins = pinner.PinIn(within(runner.Dir, server.Dir), server.commandLine())
	}
	return c
}

func (c *connection) isRemote() bool { return c.server.Command == "" }

func (c *connection) newLink() link {
	if c.isRemote() {
		return newHTTPLink(c.server)
	}
	return newStdioLink(c.server, c.runner, c.pins)
}

// start opens the first session.
func (c *connection) start(ctx context.Context) error {
	s, err := c.open(ctx)
	if err != nil {
		return fmt.Errorf("MCP server %q did not start: %w; check its entry in the MCP config", c.name, err)
	}
	c.listing = s.listing
	c.current = &pendingSession{done: make(chan struct{}), session: s}
	close(c.current.done)
	return nil
}

// call runs a tool. A request that may have reached the server is never sent twice.
func (c *connection) call(ctx context.Context, name string, call *tools.Call) (tools.Output, error) {
	var gone *session
	for {
		s, err := c.sessionAfter(ctx, gone)
		if err != nil && ctx.Err() != nil {
			return tools.Output{}, ctx.Err()
		}
		if err != nil {
			return tools.Output{}, c.lost("it could not be started again", err)
		}
		failuresBefore := c.failuresSoFar()
		result, raw, err := s.call(ctx, name, call)
		switch {
		case err == nil:
			c.noteAnswer()
			return output(result, raw)
		case ctx.Err() != nil:
			return tools.Output{}, ctx.Err()
		case isRequestError(err):
			c.noteAnswer()
			return tools.Output{}, fmt.Errorf("MCP server %q failed: %w", c.name, s.explain(err))
		case isUnsent(err) && gone == nil:
			gone = s
		case c.noteFailure(failuresBefore) >= maxFailures:
			return tools.Output{}, c.lost("it left two calls in a row unanswered", s.explain(err))
		default:
			return tools.Output{}, fmt.Errorf("MCP server %q failed: %w. The call may have taken effect; later ones should work",
				c.name, s.explain(err))
		}
	}
}

func (c *connection) lost(why string, err error) error {
	return fmt.Errorf("MCP server %q %w, as %s: %w; mend it and run again", c.name, tools.ErrServerLost, why, err)
}

func (c *connection) failuresSoFar() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failures
}

func (c *connection) noteAnswer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inARow = 0
}

// noteFailure counts one failure for all the calls that were under way together.
func (c *connection) noteFailure(failuresBefore int) (inARow int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.failures == failuresBefore {
		c.failures++
		c.inARow++
	}
	return c.inARow
}

// sessionAfter returns the current session, or a new one in place of gone.
func (c *connection) sessionAfter(ctx context.Context, gone *session) (*session, error) {
	c.mu.Lock()
	select {
	case <-c.current.done:
		old := c.current.session
		if (old == nil || old == gone) && c.alive.Err() == nil {
			c.current = c.reopen(old)
		}
	default:
	}
	current := c.current
	c.mu.Unlock()

	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-current.done:
		return current.session, current.err
	}
}

// reopen opens a new session in the background, since the call that asked for it may be
// cancelled while others wait. A server over HTTP is tried until outageLimit.
func (c *connection) reopen(old *session) *pendingSession {
	next := &pendingSession{done: make(chan struct{})}
	go func() {
		defer close(next.done)
		if old != nil {
			old.close()
		}
		for deadline := time.Now().Add(outageLimit); ; {
			next.session, next.err = c.open(c.alive)
			if next.err == nil || !c.isRemote() {
				return
			}
			if c.alive.Err() != nil || time.Now().After(deadline) {
				return
			}
			time.Sleep(outageLimit / 25)
		}
	}()
	return next
}

func (c *connection) close() {
	c.mu.Lock()
	c.stop()
	last := c.current
	c.mu.Unlock()
	if last == nil {
		return
	}
	<-last.done
	if last.session != nil {
		last.session.close()
	}
}

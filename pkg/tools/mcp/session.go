package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentctl/pkg/tools"
	"agentctl/pkg/x/clip"
)

const (
	// startLimit leaves time for a launcher such as npx to download the server.
	startLimit = time.Minute
	// closeLimit is how long a server has to end by itself.
	closeLimit = 500 * time.Millisecond
	// maxMessage bounds a line from a program, and a reply over HTTP.
	maxMessage = 32 << 20
	// maxTools ends a list whose pages go in a circle.
	maxTools = 10_000

	// lastWithInitialize is the last revision of the protocol that begins with
	// initialize. Later ones begin with server/discover.
	lastWithInitialize = "2025-11-25"
)

// A link carries the messages of one session.
type link interface {
	sdk.Transport
	// abort ends the link at once, and with it all that waits for the server.
	abort()
	// release waits up to closeLimit for the server to end, then aborts the link.
	release()
	// setVersion notes the revision of the protocol that the session speaks.
	setVersion(version string)
	// explain returns what a person should hear of a failed exchange.
	explain(err error) error
}

// A session is one life of a server's program, or one session over HTTP.
type session struct {
	link     link
	client   *sdk.ClientSession
	progress progressRouter
	listing  listing
}

// A listing is what a server says of itself.
type listing struct {
	server *tools.Server
	tools  []*sdk.Tool
}

// open starts a session with initialize, and only if that is refused with
// server/discover. The specification suggests the other order, but older servers
// hang or crash at a method that they do not know, and no timeout tells them from
// one that is still being downloaded.
func (c *connection) open(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	s, err := c.openAs(ctx, lastWithInitialize)
	if isRequestError(err) {
		if s, err := c.openAs(ctx, ""); err == nil {
			return s, nil
		}
	}
	return s, err
}

// openAs takes an empty version for the newest.
func (c *connection) openAs(ctx context.Context, version string) (*session, error) {
	s := &session{link: c.newLink(), listing: listing{server: &tools.Server{Name: c.name}}}
	// The SDK may wait for a silent server after ctx has ended.
	stop := context.AfterFunc(ctx, s.link.abort)
	err := s.handshake(ctx, version)
	stop()
	if ctx.Err() != nil {
		err = ctx.Err()
		if errors.Is(err, context.DeadlineExceeded) {
			err = errors.New("it did not answer in time")
		}
	}
	if err != nil {
		s.close()
		return nil, s.explain(err)
	}
	return s, nil
}

func (s *session) handshake(ctx context.Context, version string) (err error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "agentctl", Version: "1"}, &sdk.ClientOptions{
		Capabilities:                &sdk.ClientCapabilities{}, // no roots, sampling or prompts to the user
		ProgressNotificationHandler: s.progress.route,
	})
	if s.client, err = client.Connect(ctx, tapped{s.link}, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		return err
	}
	greeting := s.client.InitializeResult()
	s.link.setVersion(greeting.ProtocolVersion)
	s.listing.server.Instructions = clip.String(greeting.Instructions)
	if greeting.Capabilities == nil || greeting.Capabilities.Tools == nil {
		return nil
	}
	// Every session lists, since the SDK takes the headers of a call from the list.
	for listed, err := range s.client.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		if len(s.listing.tools) == maxTools {
			return fmt.Errorf("it lists more than %d tools", maxTools)
		}
		s.listing.tools = append(s.listing.tools, listed)
	}
	return nil
}

// call returns the SDK's reading of a result, and the result as it was sent.
func (s *session) call(ctx context.Context, name string, call *tools.Call) (*sdk.CallToolResult, []byte, error) {
	token, unsubscribe := s.progress.subscribe(call.Progress)
	defer unsubscribe()
	params := &sdk.CallToolParams{Name: name, Arguments: call.Input}
	params.SetProgressToken(token)

	// A write to a server that has stopped reading does not heed ctx.
	var (
		result *sdk.CallToolResult
		err    error
	)
	ctx, exchange := newExchange(ctx)
	defer exchange.end(nil)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		result, err = s.client.CallTool(ctx, params)
	}()
	select {
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	case <-answered:
	}
	switch raw := exchange.result.Load(); {
	case err == nil && raw != nil:
		return result, *raw, nil
	case ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case raw != nil:
		return nil, nil, requestError("its result cannot be read: " + err.Error())
	}
	return nil, nil, err
}

func (s *session) explain(err error) error {
	if refused, ok := errors.AsType[requestError](err); ok {
		return refused
	}
	return s.link.explain(err)
}

func (s *session) close() {
	deadline := time.AfterFunc(closeLimit, s.link.abort)
	defer deadline.Stop()
	if s.client != nil {
		_ = s.client.Close() // the server may be gone already
	}
	s.link.release()
}

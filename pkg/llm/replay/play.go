package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
)

// A Player is a transport that answers from a recording.
type Player struct {
	source source
	task   string
	models []llm.Model

	mu        sync.Mutex
	waiting   map[string][]*call // by endpoint, in order
	otherTask bool
	warned    bool
}

// Open checks the recording at path. A large one is read as it is played, until Close.
func Open(path string) (*Player, error) {
	file, err := openSource(path)
	if err != nil {
		return nil, fmt.Errorf("cannot replay: %w; check the path", err)
	}
	player, err := load(file)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("cannot replay %s: %w", path, err)
	}
	return player, nil
}

// Close lets go of the recording.
func (p *Player) Close() error { return p.source.Close() }

func load(file source) (*Player, error) {
	first, calls, err := file.index()
	if err != nil {
		return nil, err
	}
	p := &Player{source: file, task: first.Task, waiting: queueByEndpoint(calls)}
	for _, m := range first.Models {
		recorded := llm.Model{
			Vendor: m.Provider, Name: m.Model, ContextWindow: m.ContextWindow, Price: m.Price,
			MaxOutputTokens: m.MaxOutputTokens, NoImages: m.NoImages, NoPDFs: m.NoPDFs,
		}
		resolved := catalog.Resolved{Model: recorded, API: m.API, BaseURL: m.Server, ServiceTier: m.ServiceTier}
		playable, err := catalog.Offline(resolved, p)
		if err != nil {
			return nil, err
		}
		playable.Provider = playedProvider{playable.Provider}
		p.models = append(p.models, playable)
	}
	return p, nil
}

// queueByEndpoint leaves out each 401 whose request was sent again with a renewed
// key. A replay runs no key command, so it would stop there.
func queueByEndpoint(calls []*call) map[string][]*call {
	queues := map[string][]*call{}
	denied := map[string]*call{} // by the request's digest
	for _, c := range calls {
		queue := queues[c.start.Endpoint]
		if repeated := denied[c.start.Request]; repeated != nil {
			queue = slices.DeleteFunc(queue, func(earlier *call) bool { return earlier == repeated })
			delete(denied, c.start.Request)
		}
		if c.start.Status == http.StatusUnauthorized {
			denied[c.start.Request] = c
		}
		queues[c.start.Endpoint] = append(queue, c)
	}
	return queues
}

// A playedProvider lets the Player warn the caller of Generate. A transport sees
// nothing of a model call but its context.
type playedProvider struct{ llm.Provider }

type requestKey struct{}

func (p playedProvider) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	return p.Provider.Generate(context.WithValue(ctx, requestKey{}, req), req, emit)
}

// Models returns the recorded model and then its fallbacks, all answered by p.
func (p *Player) Models() []llm.Model { return p.models }

// Begin names the task of the run. If it is not the recorded one, every call
// fails with [llm.CodeReplayMismatch].
func (p *Player) Begin(task string, files []llm.File) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.otherTask = digestTask(task, files) != p.task
}

// RoundTrip serves the next recorded response to the same request, since runs side
// by side may ask in another order. If there is none, it serves the endpoint's next
// response, and raises the warning "replay_differs" the first time.
func (p *Player) RoundTrip(req *http.Request) (*http.Response, error) {
	defer closeBody(req)
	if err := context.Cause(req.Context()); err != nil {
		return nil, err
	}
	digest, err := digestRequest(req)
	if err != nil {
		return nil, err
	}
	c, warn, err := p.next(endpointOf(req), digest)
	if err != nil {
		return nil, err
	}
	if modelCall, ok := req.Context().Value(requestKey{}).(llm.Request); ok && warn {
		modelCall.Warn("replay_differs",
			"a request differs from the recorded one, so the recorded reply may not fit it; "+
				"use the same flags and tools, or record again")
	}
	if c.start.Status == 0 {
		return nil, cmp.Or(c.err, io.ErrUnexpectedEOF) // without an error, the run was stopped here
	}
	header := http.Header{}
	for name, value := range c.start.Header {
		header.Set(name, value)
	}
	return &http.Response{
		Status:     fmt.Sprintf("%d %s", c.start.Status, http.StatusText(c.start.Status)),
		StatusCode: c.start.Status, Header: header, ContentLength: -1, Request: req,
		Body: io.NopCloser(&playedBody{ctx: req.Context(), call: c, entries: p.source.decoder(c.from, c.to)}),
	}, nil
}

// next takes the call to serve from its queue. warn is true for the first that differs.
func (p *Player) next(endpoint, digest string) (c *call, warn bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.otherTask {
		return nil, false, llm.Errorf(llm.CodeReplayMismatch,
			"the recording is of another task; give the same task, stdin and files, or record again")
	}
	queue := p.waiting[endpoint]
	if len(queue) == 0 {
		return nil, false, llm.Errorf(llm.CodeReplayMismatch,
			"the run asks for more replies than the recording has; use the same flags and tools, or record again")
	}
	i := max(0, slices.IndexFunc(queue, func(c *call) bool { return c.start.Request == digest }))
	c = queue[i]
	copy(queue[1:], queue[:i]) // removes it by moving the calls before it, which are usually none
	p.waiting[endpoint] = queue[1:]
	warn = !p.warned && digest != c.start.Request
	p.warned = p.warned || warn
	return c, warn, nil
}

// A playedBody reads one call's body from the recording, and ends with the recorded error, if any.
type playedBody struct {
	ctx     context.Context
	call    *call
	entries *json.Decoder
	rest    string // of the last entry
}

func (b *playedBody) Read(p []byte) (int, error) {
	if err := context.Cause(b.ctx); err != nil {
		return 0, err
	}
	for b.rest == "" {
		var line entry
		err := b.entries.Decode(&line)
		readAll := b.entries.InputOffset() == b.call.to-b.call.from
		if errors.Is(err, io.EOF) && readAll {
			return 0, cmp.Or(b.call.err, io.EOF)
		}
		if err != nil {
			return 0, llm.Errorf(llm.CodeIO, "the recording changed during the replay (%w); leave it alone until the run ends", err)
		}
		if line.Call == b.call.start.Call {
			b.rest = line.Body + string(line.Binary)
		}
	}
	n := copy(p, b.rest)
	b.rest = b.rest[n:]
	return n, nil
}

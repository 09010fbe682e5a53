package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
)

// A Player is a transport that answers from a recording.
type Player struct {
	task   string
	models []llm.Model

	mu        sync.Mutex
	waiting   map[string][]*call // by endpoint, in order
	otherTask bool
	warned    bool
}

// Open reads the recording at path.
func Open(path string) (*Player, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot replay: %w; check the path", err)
	}
	defer file.Close()
	player, err := load(file)
	if err != nil {
		return nil, fmt.Errorf("cannot replay %s: %w", path, err)
	}
	return player, nil
}

func load(file io.Reader) (*Player, error) {
	first, calls, err := read(file)
	if err != nil {
		return nil, err
	}
	p := &Player{task: first.Task, waiting: map[string][]*call{}}
	for _, c := range calls {
		queue := p.waiting[c.start.Endpoint]
		// A key command mended this 401 by sending the request again, and a replay runs none.
		if last := len(queue) - 1; last >= 0 && queue[last].start.Status == http.StatusUnauthorized && queue[last].start.Request == c.start.Request {
			queue = queue[:last]
		}
		p.waiting[c.start.Endpoint] = append(queue, c)
	}
	for _, m := range first.Models {
		recorded := llm.Model{
			Vendor: m.Provider, Name: m.Model, ContextWindow: m.ContextWindow, Price: m.Price,
			MaxOutputTokens: m.MaxOutputTokens, NoImages: m.NoImages, NoPDFs: m.NoPDFs,
		}
		playable, err := catalog.Offline(catalog.Resolved{Model: recorded, API: m.API, BaseURL: m.Server, ServiceTier: m.ServiceTier}, p)
		if err != nil {
			return nil, err
		}
		p.models = append(p.models, playable)
	}
	return p, nil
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

// RoundTrip serves the next recorded response. The first request that differs
// from the recorded one raises the warning "replay_differs".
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
	if warn {
		llm.Warn(req.Context(), "replay_differs",
			"a request differs from the recorded one, so the recorded reply may not fit it; use the same flags and tools, or record again")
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
		Body: io.NopCloser(&playedBody{bytes.NewReader(c.body), req.Context(), c.err}),
	}, nil
}

func (p *Player) next(endpoint, digest string) (c *call, warn bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.otherTask {
		return nil, false, llm.Errorf(llm.CodeReplayMismatch, "the recording is of another task; give the same task, stdin and files, or record again")
	}
	queue := p.waiting[endpoint]
	if len(queue) == 0 {
		return nil, false, llm.Errorf(llm.CodeReplayMismatch, "the run asks for more replies than the recording has; use the same flags and tools, or record again")
	}
	c, p.waiting[endpoint] = queue[0], queue[1:]
	warn = !p.warned && digest != c.start.Request
	p.warned = p.warned || warn
	return c, warn, nil
}

// playedBody ends as the recorded body did.
type playedBody struct {
	data io.Reader
	ctx  context.Context
	err  error
}

func (b *playedBody) Read(p []byte) (int, error) {
	if err := context.Cause(b.ctx); err != nil {
		return 0, err
	}
	n, err := b.data.Read(p)
	if errors.Is(err, io.EOF) && b.err != nil {
		err = b.err
	}
	return n, err
}

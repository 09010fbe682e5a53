package replay

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/anthropic"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/llm/internal/wire"
	"agentctl/pkg/llm/transport"
	"agentctl/pkg/x/outfile"
)

// A Recorder is a transport that saves the responses of one run. Give it to a
// [catalog.Catalog] before resolving the models.
type Recorder struct {
	file *outfile.File
	next http.RoundTripper

	mu     sync.Mutex
	header *header   // nil before Begin and after Close
	out    io.Writer // the file, or memory while that holds an earlier recording
	closed bool
	calls  int
	err    error // the first failure to write
}

// Create returns a Recorder that sends requests through next, or through the
// shared transport if that is nil. It locks path until Close, and refuses a file
// that holds something else. An earlier recording stays until a model has replied.
func Create(path string, next http.RoundTripper) (*Recorder, error) {
	file, err := outfile.Open(path, outfile.Kind{Name: "a recording", Start: `{"format":"` + formatName + `"`})
	if err != nil {
		return nil, fmt.Errorf("cannot write the recording: %w", err)
	}
	file.Keep()
	if next == nil {
		next = transport.Shared()
	}
	return &Recorder{file: file, next: next}, nil
}

// Begin starts to record a run of the task on models: the first, then its
// fallbacks. Earlier requests, such as those that find a model, are not saved.
func (r *Recorder) Begin(task string, files []llm.File, models ...catalog.Resolved) {
	first := &header{Format: formatName, Version: formatVersion, Task: digestTask(task, files)}
	for _, m := range models {
		first.Models = append(first.Models, model{
			Provider: m.Model.Vendor, Model: m.Model.Name, API: m.API, Server: serverOf(m.BaseURL),
			ContextWindow: m.Model.ContextWindow, Price: m.Model.Price, MaxOutputTokens: m.Model.MaxOutputTokens,
			NoImages: m.Model.NoImages, NoPDFs: m.Model.NoPDFs, ServiceTier: m.ServiceTier,
		})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.header = first
}

// serverOf returns the scheme and host of a base URL, whose other parts may hold a
// secret. It keeps Vertex AI's path for Claude, because that changes the requests.
func serverOf(baseURL string) string {
	server := publicURL(baseURL, false)
	if wire.PathEndsWith(baseURL, anthropic.VertexPath) {
		server += anthropic.VertexPath
	}
	return server
}

// Observe implements [catalog.Observer]. It saves the faults that a response's
// bytes do not show, such as a timeout or an untrusted certificate, as the
// wire classified them.
func (r *Recorder) Observe(provider llm.Provider) llm.Provider { return recordedProvider{provider, r} }

// lastCallKey is the context key of an *int, in which RoundTrip notes the number
// of a model call's latest request.
type lastCallKey struct{}

type recordedProvider struct {
	llm.Provider
	recorder *Recorder
}

func (p recordedProvider) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	defer p.recorder.file.Heed(ctx)()
	last := -1
	reply, err := p.Provider.Generate(context.WithValue(ctx, lastCallKey{}, &last), req, emit)
	if err == nil {
		return reply, p.recorder.replaceEarlier()
	}
	fault, ok := errors.AsType[*llm.Error](err)
	if !ok || last < 0 {
		return reply, err
	}
	if fault.Code == llm.CodeNetwork || fault.Code == llm.CodeProtocol {
		if err := p.recorder.write(&entry{Call: last, Error: fault.Message, Code: fault.Code}); err != nil {
			return reply, err
		}
	}
	return reply, err
}

// Close ends the recording, and reports whether all of it was written.
func (r *Recorder) Close() error {
	// A write into a full pipe may be holding the lock. An ended context makes it give up.
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	r.file.Heed(ended)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.fail(r.file.Close())
	}
	r.header = nil
	r.out = nil
	r.closed = true
	return r.err
}

// RoundTrip sends the request and saves the response as it is read. If the
// recording cannot be written, the call fails with [llm.CodeIO].
func (r *Recorder) RoundTrip(req *http.Request) (*http.Response, error) {
	recording, err := r.open()
	if err != nil {
		closeBody(req)
		return nil, err
	}
	if !recording {
		return r.next.RoundTrip(req)
	}
	start := entry{Endpoint: endpointOf(req)}
	start.Request, err = digestRequest(req)
	if err != nil {
		closeBody(req)
		return nil, err
	}

	if last, ok := req.Context().Value(lastCallKey{}).(*int); ok {
		defer func() { *last = start.Call }()
	}

	resp, err := r.next.RoundTrip(req)
	if err != nil {
		if err := r.write(&start); err != nil {
			return nil, err
		}
		return nil, err
	}
	secrets := maskFor(req, resp.StatusCode != http.StatusOK)
	start.Status = resp.StatusCode
	start.Header = keptHeader(resp.Header, secrets)
	if err := r.write(&start); err != nil {
		resp.Body.Close()
		return nil, err
	}
	resp.Body = &recordedBody{source: resp.Body, recorder: r, call: start.Call, secrets: secrets}
	return resp, nil
}

// open writes the header before the first call, so that a file that cannot be
// written stops the run before a call has been paid for.
func (r *Recorder) open() (recording bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.header != nil && r.out == nil {
		if r.file.Size() > 0 {
			r.out = new(bytes.Buffer)
		} else {
			r.out = r.file
			r.fail(r.file.Replace())
		}
		r.encode(r.header)
	}
	return r.header != nil, r.err
}

// replaceEarlier lets this recording take the place of the one that the file holds.
func (r *Recorder) replaceEarlier() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if held, ok := r.out.(*bytes.Buffer); ok && r.err == nil {
		r.out = r.file
		r.fail(r.file.Replace())
		if r.err == nil {
			_, err := held.WriteTo(r.file)
			r.fail(err)
		}
	}
	return r.err
}

func (r *Recorder) encode(line any) {
	if r.out != nil && r.err == nil {
		encoder := json.NewEncoder(r.out)
		encoder.SetEscapeHTML(false)
		r.fail(encoder.Encode(line))
	}
}

// write saves a line, and gives the start of a call its number.
func (r *Recorder) write(line *entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if line.Endpoint != "" {
		line.Call = r.calls
		r.calls++
	}
	r.encode(line)
	return r.err
}

// fail keeps the first failure to write. err may be nil.
func (r *Recorder) fail(err error) {
	if err != nil && r.err == nil {
		r.err = llm.Errorf(llm.CodeIO, "cannot write the recording: %w; make room, or choose another path", err)
	}
}

// keptHeader returns the few response headers that change what a client does.
func keptHeader(header http.Header, secrets *strings.Replacer) map[string]string {
	kept := map[string]string{}
	for _, name := range []string{"Content-Type", "Retry-After", "Retry-After-Ms", "X-Should-Retry", "Location"} {
		value := header.Get(name)
		if name == "Location" {
			value = publicURL(value, true)
		} else if date, err := http.ParseTime(value); err == nil { // a date will have passed by the replay
			value = strconv.Itoa(max(0, int(time.Until(date).Round(time.Second).Seconds())))
		}
		if value != "" {
			kept[name] = secrets.Replace(value)
		}
	}
	return kept
}

package replay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/anthropic"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/llm/internal/wire"
	"agentctl/pkg/llm/transport"
)

// A Recorder is a transport that saves the responses of one run. Give it to a
// [catalog.Catalog] before resolving the models.
type Recorder struct {
	path string
	next http.RoundTripper

	mu      sync.Mutex
	header  *header // nil before Begin and after Close
	file    *os.File
	encoder *json.Encoder
	calls   int
	err     error // the first failure to write
}

// Create returns a Recorder that sends requests through next, or through the
// shared transport if that is nil. It checks that path can be written, but
// leaves the file alone until there is a call to save.
func Create(path string, next http.RoundTripper) (*Recorder, error) {
	if err := checkWritable(path); err != nil {
		return nil, fmt.Errorf("cannot write the recording: %w; choose another path", err)
	}
	if next == nil {
		next = transport.Shared()
	}
	return &Recorder{path: path, next: next}, nil
}

func checkWritable(path string) error {
	info, err := os.Lstat(path)
	flags := os.O_WRONLY
	if errors.Is(err, fs.ErrNotExist) {
		flags |= os.O_CREATE | os.O_EXCL
	} else if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil // it may be a pipe, whose reader would take a close for the end
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return err
	}
	file.Close()
	if flags&os.O_CREATE != 0 {
		return os.Remove(path)
	}
	return nil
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

// serverOf keeps of a base URL's path only the end that changes the requests.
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

type recordedProvider struct {
	llm.Provider
	recorder *Recorder
}

func (p recordedProvider) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	before := p.recorder.lastCall()
	reply, err := p.Provider.Generate(ctx, req, emit)
	fault, ok := errors.AsType[*llm.Error](err)
	if last := p.recorder.lastCall(); ok && last > before && (fault.Code == llm.CodeNetwork || fault.Code == llm.CodeProtocol) {
		err = cmp.Or(p.recorder.write(&entry{Call: last, Error: fault.Message, Code: fault.Code}), err)
	}
	return reply, err
}

func (r *Recorder) lastCall() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.calls - 1
}

// Close ends the recording, and reports whether all of it was written.
func (r *Recorder) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.file != nil {
		r.fail(r.file.Close())
	}
	r.header, r.file = nil, nil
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
	if start.Request, err = digestRequest(req); err != nil {
		closeBody(req)
		return nil, err
	}

	resp, err := r.next.RoundTrip(req)
	if err != nil {
		return nil, cmp.Or(r.write(&start), err)
	}
	secrets := maskFor(req, resp.StatusCode != http.StatusOK)
	start.Status, start.Header = resp.StatusCode, keptHeader(resp.Header, secrets)
	if err := r.write(&start); err != nil {
		resp.Body.Close()
		return nil, err
	}
	resp.Body = &recordedBody{source: resp.Body, recorder: r, call: start.Call, secrets: secrets}
	return resp, nil
}

// open replaces the file before the first call, so that none is paid for in vain.
func (r *Recorder) open() (recording bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.header != nil && r.file == nil && r.err == nil {
		r.fail(r.create())
	}
	return r.header != nil, r.err
}

func (r *Recorder) create() (err error) {
	if r.file, err = os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return err
	}
	if info, err := r.file.Stat(); err == nil && info.Mode().IsRegular() {
		_ = r.file.Chmod(0o600) // for a file that was there; some file systems have no modes
	}
	r.encoder = json.NewEncoder(r.file)
	r.encoder.SetEscapeHTML(false)
	return r.encoder.Encode(r.header)
}

// write saves a line, and gives the start of a call its number.
func (r *Recorder) write(line *entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if line.Endpoint != "" {
		line.Call = r.calls
		r.calls++
	}
	if r.file != nil && r.err == nil {
		r.fail(r.encoder.Encode(line))
	}
	return r.err
}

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

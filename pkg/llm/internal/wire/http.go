package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/transport"
)

const (
	maxRedirects = 5
	maxErrorBody = 64 << 10
	// errorBodyWait bounds the wait for details once a status has told the worst.
	errorBodyWait = 2 * time.Second
)

var errIdle = errors.New("idle")

// A response is a body whose reads share an allowance of waiting time. Its
// timer runs only during a read, so a slow consumer never trips it.
type response struct {
	body      io.ReadCloser
	ctx       context.Context
	cancel    context.CancelCauseFunc
	timer     *time.Timer
	idle      time.Duration
	allowance time.Duration
}

func (r *response) Read(p []byte) (int, error) {
	if r.allowance <= 0 {
		return 0, errIdle
	}
	start := time.Now()
	r.timer.Reset(r.allowance)
	n, err := r.body.Read(p)
	r.timer.Stop()
	r.allowance -= time.Since(start)
	return n, r.cause(err)
}

func (r *response) cause(err error) error {
	if err != nil && r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	return err
}

func (r *response) Close() {
	r.body.Close()
	r.cancel(nil)
}

// send makes a request, with a new key if the old one is refused. A response has status 2xx.
func (c *Client) send(ctx context.Context, method, path string, header http.Header, body net.Buffers) (*response, error) {
	key, err := c.keys.after(ctx, "")
	if err != nil {
		return nil, err
	}
	response, err := c.exchange(ctx, method, path, key, header, body)
	if report, ok := errors.AsType[*report](err); !ok || !report.refusesKey() || c.keys.renew == nil {
		return response, err
	}
	if key, err = c.keys.after(ctx, key); err != nil {
		return nil, err
	}
	return c.exchange(ctx, method, path, key, header, body)
}

// refusesKey also knows Bedrock's 403 for a key that has expired.
func (r *report) refusesKey() bool {
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden && strings.Contains(strings.ToLower(r.message()), "expired")
}

func (c *Client) exchange(ctx context.Context, method, path, key string, header http.Header, body net.Buffers) (*response, error) {
	r := &response{idle: c.endpoint.IdleTimeout, allowance: c.endpoint.IdleTimeout}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	request, err := c.newRequest(r.ctx, method, path, key, header, body)
	if err != nil {
		r.cancel(nil)
		return nil, err
	}
	client := http.Client{Transport: c.endpoint.Transport, CheckRedirect: stayOnHost}
	if client.Transport == nil {
		client.Transport = transport.Shared()
	}
	r.timer = time.AfterFunc(r.idle, func() { r.cancel(errIdle) })
	answer, err := client.Do(request) //nolint:bodyclose // response.Close does
	r.timer.Stop()
	if err != nil {
		defer r.cancel(nil)
		return nil, r.cause(err)
	}
	r.body = answer.Body
	if answer.StatusCode/100 == 2 {
		return r, nil
	}
	defer r.Close()
	r.allowance = min(r.idle, errorBodyWait)
	details, _ := io.ReadAll(io.LimitReader(r, maxErrorBody)) // the status stands without them
	return nil, &report{status: answer.StatusCode, header: answer.Header, body: string(details)}
}

func (c *Client) newRequest(ctx context.Context, method, path, key string, header http.Header, body net.Buffers) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint.BaseURL, nil)
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, llm.Errorf(llm.CodeBadRequest, "the base URL is not an HTTP URL; give one such as https://host/v1")
	}
	target := request.URL
	target.Path = strings.TrimRight(target.Path, "/")
	if c.protocol.Root != nil {
		target.Path = c.protocol.Root(target.Path)
	}
	path, query, _ := strings.Cut(path, "?")
	target.Path += path
	target.RawQuery = strings.Trim(target.RawQuery+"&"+query, "&")

	request.Header.Set("User-Agent", "agentctl")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		request.GetBody = func() (io.ReadCloser, error) {
			pieces := slices.Clone(body) // reading uses the list up
			return io.NopCloser(&pieces), nil
		}
		request.Body, _ = request.GetBody()
		for _, piece := range body {
			request.ContentLength += int64(len(piece))
		}
	}
	if key != "" && c.protocol.KeyHeader != "" {
		request.Header.Set(c.protocol.KeyHeader, key)
	} else if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	for _, header := range []http.Header{c.protocol.Header, header, c.endpoint.Header} {
		for name, values := range header {
			request.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	if c.endpoint.Sign != nil {
		if err := c.endpoint.Sign(request); err != nil {
			return nil, llm.Errorf(llm.CodeAuth, "the request could not be signed: %w", err)
		}
	}
	return request, nil
}

// stayOnHost keeps the key and the conversation from going anywhere else.
func stayOnHost(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host && next.Method == first.Method && len(via) <= maxRedirects {
		return nil
	}
	return &redirect{url.URL{Scheme: next.URL.Scheme, Host: next.URL.Host, Path: next.URL.Path}}
}

type redirect struct{ to url.URL }

func (r *redirect) Error() string { return "a redirect to " + r.to.String() }

// PathEndsWith reports whether the path of baseURL ends with suffix.
func PathEndsWith(baseURL, suffix string) bool {
	base, _, _ := strings.Cut(baseURL, "?")
	return strings.HasSuffix(strings.TrimRight(base, "/"), suffix)
}

// Without returns a [Protocol.Root] that takes any of suffixes off a path, in order.
func Without(suffixes ...string) func(string) string {
	return func(path string) string {
		for _, suffix := range suffixes {
			path = strings.TrimSuffix(path, suffix)
		}
		return path
	}
}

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
	// errorBodyWait is the longest wait for the body of a response with an error status.
	errorBodyWait = 2 * time.Second
)

// An httpCall is a request before it has the endpoint's address, key and headers.
type httpCall struct {
	method string
	path   string // is added to the base URL, and may have a query
	header http.Header
	body   net.Buffers
}

// send makes a request, and once more with a new key if the old one is refused.
// A status other than 2xx is a *serverError.
func (c *Client) send(ctx context.Context, call httpCall) (*response, error) {
	key, err := c.keys.get(ctx, "")
	if err != nil {
		return nil, err
	}
	response, err := c.exchange(ctx, call, key)
	failure, ok := errors.AsType[*serverError](err)
	if !ok || !failure.refusesKey() || c.keys.renew == nil {
		return response, err
	}
	key, err = c.keys.get(ctx, key)
	if err != nil {
		return nil, err
	}
	return c.exchange(ctx, call, key)
}

func (c *Client) exchange(ctx context.Context, call httpCall, key string) (*response, error) {
	r := &response{idleTimeout: c.endpoint.IdleTimeout, waitLeft: c.endpoint.IdleTimeout}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	request, err := c.newRequest(r.ctx, call, key)
	if err != nil {
		r.cancel(nil)
		return nil, err
	}
	client := http.Client{Transport: c.endpoint.Transport, CheckRedirect: stayOnHost}
	if client.Transport == nil {
		client.Transport = transport.Shared()
	}
	r.timer = time.AfterFunc(r.idleTimeout, func() { r.cancel(errIdle) })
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
	r.waitLeft = min(r.idleTimeout, errorBodyWait)
	details, _ := io.ReadAll(io.LimitReader(r, maxErrorBody)) // the status alone is enough
	return nil, &serverError{status: answer.StatusCode, header: answer.Header, body: string(details)}
}

func (c *Client) newRequest(ctx context.Context, call httpCall, key string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, call.method, c.endpoint.BaseURL, nil)
	if err != nil || !isHTTP(request.URL) {
		return nil, llm.Errorf(llm.CodeBadRequest, "the base URL is not an HTTP URL; give one such as https://host/v1")
	}
	c.addPath(request.URL, call.path)
	if call.body != nil {
		setBody(request, call.body)
	}
	c.setHeaders(request, call.header, key)
	if c.endpoint.Sign != nil {
		if err := c.endpoint.Sign(request); err != nil {
			return nil, llm.Errorf(llm.CodeAuth, "the request could not be signed: %w", err)
		}
	}
	return request, nil
}

func isHTTP(address *url.URL) bool {
	return address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

// addPath extends the base URL, and keeps any query that it has.
func (c *Client) addPath(base *url.URL, pathAndQuery string) {
	base.Path = strings.TrimRight(base.Path, "/")
	if c.protocol.Root != nil {
		base.Path = c.protocol.Root(base.Path)
	}
	path, query, _ := strings.Cut(pathAndQuery, "?")
	base.Path += path
	base.RawQuery = strings.Trim(base.RawQuery+"&"+query, "&")
}

func setBody(request *http.Request, body net.Buffers) {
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

// setHeaders sets the endpoint's headers last, so that the user can replace any other.
func (c *Client) setHeaders(request *http.Request, extra http.Header, key string) {
	request.Header.Set("User-Agent", "agentctl")
	if key != "" && c.protocol.KeyHeader != "" {
		request.Header.Set(c.protocol.KeyHeader, key)
	} else if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	for _, header := range []http.Header{c.protocol.Header, extra, c.endpoint.Header} {
		for name, values := range header {
			request.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
}

// stayOnHost refuses a redirect that would take the key or the conversation elsewhere.
func stayOnHost(next *http.Request, via []*http.Request) error {
	first := via[0]
	sameOrigin := next.URL.Scheme == first.URL.Scheme && next.URL.Host == first.URL.Host
	if sameOrigin && next.Method == first.Method && len(via) <= maxRedirects {
		return nil
	}
	return &redirectError{url.URL{Scheme: next.URL.Scheme, Host: next.URL.Host, Path: next.URL.Path}}
}

type redirectError struct{ to url.URL }

func (r *redirectError) Error() string { return "a redirect to " + r.to.String() }

// PathEndsWith reports whether the path of baseURL ends with suffix.
func PathEndsWith(baseURL, suffix string) bool {
	base, _, _ := strings.Cut(baseURL, "?")
	return strings.HasSuffix(strings.TrimRight(base, "/"), suffix)
}

// TrimSuffixes returns a [Protocol.Root] that takes any of suffixes off a path, in order.
func TrimSuffixes(suffixes ...string) func(string) string {
	return func(path string) string {
		for _, suffix := range suffixes {
			path = strings.TrimSuffix(path, suffix)
		}
		return path
	}
}

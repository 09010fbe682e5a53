package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// An httpLink reaches a server over streamable HTTP.
type httpLink struct {
	server    Server
	transport *http.Transport
	open      context.Context
	stop      context.CancelFunc
	version   atomic.Pointer[string]
}

func newHTTPLink(server Server) *httpLink {
	open, stop := context.WithCancel(context.Background())
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	return &httpLink{server: server, transport: transport, open: open, stop: stop}
}

func (l *httpLink) Connect(ctx context.Context) (sdk.Connection, error) {
	return (&sdk.StreamableClientTransport{
		Endpoint:             l.server.URL,
		HTTPClient:           &http.Client{Transport: l, CheckRedirect: stayOnOrigin},
		MaxRetries:           2,
		MaxEventSize:         -1,   // the body has a limit
		DisableStandaloneSSE: true, // we want only the answers to our own requests
	}).Connect(ctx)
}

// stayOnOrigin keeps headers and arguments from going where the user did not say.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	if first := via[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return errors.New("it redirects to another host, " + next.URL.Scheme + "://" + next.URL.Host)
	}
	if len(via) >= maxRedirects {
		return errors.New("it redirects in a circle")
	}
	return nil
}

// RoundTrip turns a bad response into an error. The SDK takes that for the fault
// of one request, and the response itself for the end of the session.
func (l *httpLink) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	forget := context.AfterFunc(l.open, cancel)
	done := func() {
		forget()
		cancel()
	}
	request = request.Clone(ctx)
	if version := l.version.Load(); version != nil {
		request.Header.Set("Mcp-Protocol-Version", *version)
	}
	for name, value := range l.server.Headers {
		request.Header.Set(name, value)
	}
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		done()
		return nil, err
	}
	limited := &body{ReadCloser: response.Body, left: maxMessage, exchange: exchangeOf(ctx), closed: done}
	response.Body = limited
	if request.Method == http.MethodPost {
		if err := checkResponse(request, response); err != nil {
			limited.Close()
			return nil, err
		}
	}
	return response, nil
}

// checkResponse returns an error for a bad status or a body that is no message. It reads
// the body whole, unless that is a stream of events.
func checkResponse(request *http.Request, response *http.Response) error {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	switch {
	case response.StatusCode >= http.StatusBadRequest:
		return statusError(request, response)
	case response.StatusCode != http.StatusOK, mediaType == "text/event-stream":
		return nil
	}
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	// Some servers answer a notification with 200 and any body at all.
	if exchangeOf(request.Context()) != nil {
		if _, err := jsonrpc.DecodeMessage(content); err != nil || mediaType != "application/json" {
			return fmt.Errorf("its reply is no message of the protocol: %.200q", content)
		}
	}
	response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(content))
	return nil
}

func statusError(request *http.Request, response *http.Response) error {
	const maxRead = 16 << 10
	content, _ := io.ReadAll(io.LimitReader(response.Body, maxRead)) // the status says enough
	status := response.StatusCode
	said := gjson.GetBytes(content, "error.message").Str
	text := fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
	// Some servers answer 400 for a session that they do not know.
	mentionsSession := bytes.Contains(bytes.ToLower(content), []byte("session"))
	expired := status == http.StatusNotFound || status == http.StatusBadRequest && mentionsSession
	switch {
	case expired && request.Header.Get("Mcp-Session-Id") != "":
		return fmt.Errorf("%s: %w", text, sdk.ErrSessionMissing)
	case status == http.StatusUnauthorized, status == http.StatusForbidden: // the body may repeat the key
		return errors.New(text)
	case said != "":
		return requestError(text + ": " + said)
	case status == http.StatusNotFound, status >= http.StatusInternalServerError:
		return errors.New(text)
	}
	return requestError(text)
}

// A body ends its exchange when it grows past the limit.
type body struct {
	io.ReadCloser
	left     int
	exchange *exchange // nil during the handshake
	closed   func()
}

func (b *body) Read(p []byte) (int, error) {
	if b.left < 0 {
		if b.exchange != nil {
			b.exchange.end(errTooLarge)
		}
		return 0, errTooLarge
	}
	n, err := b.ReadCloser.Read(p)
	b.left -= n
	return n, err
}

func (b *body) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}

func (l *httpLink) setVersion(version string) { l.version.Store(&version) }

func (l *httpLink) abort() { l.stop() }

func (l *httpLink) release() {
	l.abort()
	l.transport.CloseIdleConnections()
}

// explain leaves out all of the URL but its host: the rest may hold a key.
func (l *httpLink) explain(err error) error {
	endpoint, parseErr := url.Parse(l.server.URL)
	if parseErr != nil {
		return errors.New("its url is not valid")
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	text := err.Error()
	if endpoint.User != nil {
		text = strings.ReplaceAll(text, endpoint.User.Username(), "***")
	}
	if len(endpoint.RequestURI()) > 1 {
		text = strings.ReplaceAll(text, endpoint.RequestURI(), "/...")
	}
	return errors.New(text)
}

package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// An httpLink reaches a server over streamable HTTP.
type httpLink struct {
	server    Server
	transport *http.Transport
	open      context.Context
	stop      context.CancelFunc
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

// RoundTrip adds the server's headers, and lets cut end the exchange.
func (l *httpLink) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	forget := context.AfterFunc(l.open, cancel)
	done := func() {
		forget()
		cancel()
	}
	request = request.Clone(ctx)
	for name, value := range l.server.Headers {
		request.Header.Set(name, value)
	}
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		done()
		return nil, err
	}
	response.Body = &body{response.Body, done}
	return response, nil
}

type body struct {
	io.ReadCloser
	closed func()
}

func (b *body) Close() error {
	defer b.closed()
	return b.ReadCloser.Close()
}

func (l *httpLink) cut() { l.stop() }

func (l *httpLink) release() {
	l.cut()
	l.transport.CloseIdleConnections()
}

// explain leaves out all of the URL but its host: the rest may hold a key.
func (l *httpLink) explain(err error) error {
	endpoint, parseErr := url.Parse(l.server.URL)
	if parseErr != nil {
		return errors.New("its url is not valid")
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

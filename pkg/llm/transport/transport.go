// Package transport holds the HTTP connections that all model calls share.
// [Shared] returns the transport, and [Preconnect] opens a connection ahead of the first call.
package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"sync"
	"time"
)

// maxIdleConns is enough for every run of a busy server to find its connection again.
const maxIdleConns = 4096

// earlyBufferSize lets a burst of tokens arrive in few reads. Only the connection of
// [Preconnect] gets so much, since a server may have thousands of the others.
const earlyBufferSize = 128 << 10

var shared = sync.OnceValue(func() *transport {
	return &transport{pool: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: privateRoots()},
		TLSHandshakeTimeout: 30 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: maxIdleConns,
		IdleConnTimeout:     90 * time.Second,
		// A server that compresses holds tokens back until it has a block of them.
		DisableCompression: true,
	}}
})

// Shared returns the process's transport. It obeys HTTPS_PROXY, HTTP_PROXY,
// NO_PROXY and SSL_CERT_FILE, and uses HTTP/2 where the server offers it.
func Shared() http.RoundTripper { return shared() }

// Preconnect starts to connect to baseURL's server and returns at once. It
// sends no request. [Shared] waits for that connection instead of opening
// another, and prefers it whenever it is open and free. Cancelling ctx stops
// only the dial. A failure is left for the first request to meet and report.
func Preconnect(ctx context.Context, baseURL string) {
	target, err := url.Parse(baseURL)
	if err != nil || target.Host == "" {
		return
	}
	t := shared()
	server := originOf(target)
	early := &earlyConn{dialed: make(chan struct{})}
	if _, started := t.early.LoadOrStore(server, early); started {
		return
	}
	if server.scheme == "https" {
		// The handshake would load the roots only once it needs them.
		go x509.SystemCertPool() //nolint:errcheck // the handshake reports it
	}
	go func() {
		defer close(early.dialed)
		roomy := t.pool.Clone()
		roomy.ReadBufferSize = earlyBufferSize
		early.conn, _ = roomy.NewClientConn(ctx, server.scheme, server.address)
	}()
}

type transport struct {
	pool  *http.Transport
	early sync.Map // origin to *earlyConn
}

// An earlyConn is the connection that [Preconnect] opened to one server.
type earlyConn struct {
	dialed chan struct{}
	conn   *http.ClientConn // nil if the dial failed
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if found, ok := t.early.Load(originOf(req.URL)); ok {
		early := found.(*earlyConn)
		select {
		case <-early.dialed:
			if early.conn != nil && early.conn.Reserve() == nil {
				return early.conn.RoundTrip(req)
			}
		case <-req.Context().Done(): // the pool closes the body and reports the cause
		}
	}
	return t.pool.RoundTrip(req)
}

type origin struct{ scheme, address string }

func originOf(u *url.URL) origin {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return origin{u.Scheme, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))}
}

// privateRoots adds SSL_CERT_FILE to the system's roots where Go ignores that
// variable. Nil means the system's roots.
func privateRoots() *x509.CertPool {
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		return nil
	}
	certificates, err := os.ReadFile(os.Getenv("SSL_CERT_FILE"))
	if err != nil {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil
	}
	roots.AppendCertsFromPEM(certificates)
	return roots
}

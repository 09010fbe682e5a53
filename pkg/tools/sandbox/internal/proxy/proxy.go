// Package proxy is a sandbox's one way out: an HTTP proxy for the hosts that the
// user allowed, and a relay to allowed services on this machine.
//
// [ParseHosts] reads the patterns of --allow-host. A [Proxy] serves them on listeners
// that the sandbox's commands can reach.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"agentctl/pkg/tools/internal/address"
	"agentctl/pkg/x/option"
)

// A Proxy lets connections through to its Hosts. It is safe for concurrent use.
type Proxy struct {
	Hosts Hosts
	// Lookup and Upstream find a name's addresses and the user's own proxy.
	Lookup   func(ctx context.Context, network, name string) ([]netip.Addr, error)
	Upstream func(*http.Request) (*url.URL, error)

	mu      sync.Mutex
	refused []string
}

// Serve answers as an HTTP proxy until ctx ends.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) {
	quiet := log.New(io.Discard, "", 0)
	transport := &http.Transport{Proxy: upstreamOfRoute, DialContext: dialRoute, DisableCompression: true, IdleConnTimeout: time.Minute}
	forward := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:    transport,
		ErrorLog:     quiet,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, err) },
	}
	server := &http.Server{
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          quiet,
		ReadHeaderTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			way, err := p.route(request)
			switch {
			case err != nil:
				fail(w, err)
			case request.Method == http.MethodConnect:
				tunnel(ctx, w, way)
			default:
				forward.ServeHTTP(w, request.WithContext(context.WithValue(request.Context(), routeKey{}, way)))
			}
		}),
	}
	context.AfterFunc(ctx, func() { server.Close() })
	defer transport.CloseIdleConnections()
	_ = server.Serve(listener) // it always ends with an error
}

// Relay passes each connection to the service of this machine that has the
// listener's port, until ctx ends.
func (p *Proxy) Relay(ctx context.Context, listener net.Listener) {
	context.AfterFunc(ctx, func() { listener.Close() })
	own := listener.Addr().(*net.TCPAddr).AddrPort()
	// The service may listen at only one of localhost's addresses.
	way := route{addresses: []netip.AddrPort{own}}
	for _, service := range p.Hosts.Services() {
		if service != own && service.Port() == own.Port() {
			way.addresses = append(way.addresses, service)
		}
	}
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go func() {
			defer client.Close()
			if service, err := way.dial(ctx); err == nil {
				splice(ctx, client, client, service)
			}
		}()
	}
}

// A blockedError says what was not let through, and how to allow it.
type blockedError string

func (e blockedError) Error() string { return string(e) }

func (p *Proxy) refuse(format string, args ...any) error {
	const maxKept = 10
	text := fmt.Sprintf(format, args...)
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < maxKept && !slices.Contains(p.refused, text) {
		p.refused = append(p.refused, text)
	}
	return blockedError(text)
}

// TakeRefusals returns what was refused since the last call.
func (p *Proxy) TakeRefusals() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	refused := p.refused
	p.refused = nil
	return refused
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusBadGateway
	if errors.As(err, new(blockedError)) {
		status = http.StatusForbidden
	}
	http.Error(w, "sandbox: "+err.Error(), status)
}

// route judges a request. A direct one goes only to the addresses judged here, so
// a name that later resolves otherwise gains nothing.
func (p *Proxy) route(request *http.Request) (way route, err error) {
	target := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host}
	if request.Method == http.MethodConnect {
		target.Scheme = "https"
	}
	way.target = withPort(&target)
	name, portText, _ := net.SplitHostPort(way.target)
	name = canonical(name)
	port := parsePort(portText)
	ip, _ := netip.ParseAddr(name) // the zero address for a name
	isHost := ip.IsValid() || isName(name)
	if !isHost || port == 0 || ip.Zone() != "" {
		return way, errors.New("the request names no host")
	}
	way.target = net.JoinHostPort(name, portText)
	if !p.Hosts.allow(name, port) && !p.Hosts.allowAddress(netip.AddrPortFrom(ip, port)) {
		wanted := way.target
		isRemote := isName(name) && (host{name: name}).loopback() == nil
		if isRemote && (port == 80 || port == 443) {
			wanted = name
		}
		return way, p.refuse("refused %s, which needs %s", way.target, option.AllowHost.With(wanted))
	}
	if way.upstream, err = p.Upstream(&http.Request{URL: &target}); err != nil {
		return way, errors.New("the user's own proxy setting is not a URL") // the error would show its password
	}
	ips, err := p.Lookup(request.Context(), "ip", name)
	if err != nil && way.upstream == nil { // the user's proxy may know a name that we cannot resolve
		return way, err
	}
	var private netip.AddrPort
	for _, ip := range ips {
		if at := netip.AddrPortFrom(ip.Unmap(), port); address.IsPublic(ip) || p.Hosts.allowAddress(at) {
			way.addresses = append(way.addresses, at)
		} else {
			private = at
		}
	}
	if private.IsValid() && (way.addresses == nil || way.upstream != nil) {
		return way, p.refuse("refused %s, whose address is private and needs %s too", way.target, option.AllowHost.With(private.String()))
	}
	return way, nil
}

type routeKey struct{}

func upstreamOfRoute(request *http.Request) (*url.URL, error) {
	return request.Context().Value(routeKey{}).(route).upstream, nil
}

// dialRoute is asked for the user's proxy if there is one, and else for the target.
func dialRoute(ctx context.Context, network, at string) (net.Conn, error) {
	if way := ctx.Value(routeKey{}).(route); way.upstream == nil {
		return way.dial(ctx)
	}
	return dialer().DialContext(ctx, network, at)
}

func tunnel(ctx context.Context, w http.ResponseWriter, way route) {
	server, err := way.dial(ctx)
	if err != nil {
		fail(w, err)
		return
	}
	defer server.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	if _, err := io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n"); err == nil {
		splice(ctx, client, io.MultiReader(io.LimitReader(buffered, int64(buffered.Reader.Buffered())), client), server)
	}
}

// splice copies both ways until both have ended, and closes server.
func splice(ctx context.Context, client net.Conn, fromClient io.Reader, server net.Conn) {
	hangUp := func() { client.Close(); server.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	pass := func(to net.Conn, from io.Reader) {
		_, err := io.Copy(to, from)
		half, canHalfClose := to.(interface{ CloseWrite() error })
		if err == nil && canHalfClose {
			err = half.CloseWrite()
		}
		if err != nil || !canHalfClose {
			hangUp()
		}
	}
	var copies sync.WaitGroup
	copies.Go(func() { pass(server, fromClient) })
	pass(client, server)
	copies.Wait()
}

package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	socks "golang.org/x/net/proxy"
)

// A route is how an allowed target is reached.
type route struct {
	target    string   // HOST:PORT
	upstream  *url.URL // the user's own proxy, if any
	addresses []netip.AddrPort
}

func dialer() *net.Dialer { return &net.Dialer{Timeout: 15 * time.Second} }

func (r route) dial(ctx context.Context) (conn net.Conn, err error) {
	if r.upstream != nil {
		return r.dialUpstream(ctx)
	}
	err = errors.New("the host has no address")
	for _, address := range r.addresses {
		if conn, err = dialer().DialContext(ctx, "tcp", address.String()); err == nil {
			break
		}
	}
	return conn, err
}

func (r route) dialUpstream(ctx context.Context) (net.Conn, error) {
	if strings.HasPrefix(r.upstream.Scheme, "socks") {
		through, err := socks.FromURL(r.upstream, dialer())
		if err != nil {
			return nil, err
		}
		return through.(socks.ContextDialer).DialContext(ctx, "tcp", r.target)
	}
	conn, err := dialer().DialContext(ctx, "tcp", withPort(r.upstream))
	if err != nil {
		return nil, err
	}
	if r.upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: r.upstream.Hostname()})
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := r.askForTunnel(conn); err != nil {
		conn.Close()
		return nil, fmt.Errorf("the user's own proxy: %w", err)
	}
	return conn, nil
}

func (r route) askForTunnel(conn net.Conn) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.target}, Host: r.target, Header: http.Header{}}
	if user := r.upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// What follows the header is the server's, and must stay unread.
	response, err := http.ReadResponse(bufio.NewReader(byteAtATime{conn}), request) //nolint:bodyclose // the body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return err
}

type byteAtATime struct{ net.Conn }

func (b byteAtATime) Read(p []byte) (int, error) { return b.Conn.Read(p[:min(1, len(p))]) }

func withPort(u *url.URL) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

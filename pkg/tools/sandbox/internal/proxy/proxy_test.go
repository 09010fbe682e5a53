package proxy_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/sandbox/internal/proxy"
)

// toLoopback resolves every name to where the tests' servers are.
func toLoopback(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

// start serves p, and returns its address.
func start(t *testing.T, p *proxy.Proxy, patterns ...string) *url.URL {
	var err error
	p.Hosts, err = proxy.ParseHosts(patterns)
	tooltest.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	tooltest.Must(t, err)
	go p.Serve(t.Context(), listener)
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}
}

// get returns the page, or the error's text.
func get(through *url.URL, address string) string {
	transport := &http.Transport{Proxy: http.ProxyURL(through), TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport}).Get(address)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	return string(page)
}

// sites returns the ports of a plain server and of one with TLS.
func sites(t *testing.T) map[string]string {
	page := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "page", r.URL.RawQuery) })
	ports := map[string]string{}
	for scheme, site := range map[string]*httptest.Server{"http": httptest.NewServer(page), "https": httptest.NewTLSServer(page)} {
		t.Cleanup(site.Close)
		_, ports[scheme], _ = net.SplitHostPort(site.Listener.Addr().String())
	}
	return ports
}

func TestOnlyAllowedHostsAreReached(t *testing.T) {
	for scheme, port := range sites(t) {
		p := &proxy.Proxy{Lookup: toLoopback, Upstream: http.ProxyURL(nil)}
		through := start(t, p, "A.test", "*.b.test", "c.test:1", "127.0.0.1:"+port)
		for host, allowed := range map[string]bool{
			"a.test": true, "a.TEST.": true, "x.y.b.test": true, "127.0.0.1": true,
			"x.a.test": false, "b.test": false, "xb.test": false, "c.test": false, "a.test.d.test": false,
		} {
			got, refusals := get(through, scheme+"://"+host+":"+port+"/?a;b"), p.TakeRefusals()
			if (got == "pagea;b") != allowed || !allowed && (len(refusals) != 1 || !strings.Contains(refusals[0], "refused "+host+":"+port)) {
				t.Errorf("%s://%s: got %q, %q", scheme, host, got, refusals)
			}
		}
	}
}

func TestNameWithAPrivateAddressIsRefused(t *testing.T) {
	for scheme, port := range sites(t) {
		p := &proxy.Proxy{Lookup: toLoopback, Upstream: http.ProxyURL(nil)}
		got, refusals := get(start(t, p, "a.test"), scheme+"://a.test:"+port), p.TakeRefusals()
		if got == "page" || len(refusals) != 1 || !strings.Contains(refusals[0], `AllowHost "127.0.0.1:`+port) {
			t.Errorf("%s: got %q, %q", scheme, got, refusals)
		}
	}
}

func TestUsersOwnProxyIsObeyed(t *testing.T) {
	for scheme, port := range sites(t) {
		// Only the user's proxy knows the name.
		own := start(t, &proxy.Proxy{Lookup: toLoopback, Upstream: http.ProxyURL(nil)}, "*.test", "127.0.0.1:"+port)
		p := &proxy.Proxy{Upstream: http.ProxyURL(own), Lookup: func(context.Context, string, string) ([]netip.Addr, error) {
			return nil, errors.New("no such host")
		}}
		through := start(t, p, "a.test")
		if allowed, other := get(through, scheme+"://a.test:"+port), get(through, scheme+"://b.test:"+port); allowed != "page" || other == "page" {
			t.Errorf("%s: got %q and %q", scheme, allowed, other)
		}
	}
}

func TestUsersOwnProxyGetsItsPassword(t *testing.T) {
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "Basic bWU6aHVudGVyMg==" {
			http.Error(w, "Payment Required", http.StatusPaymentRequired)
		}
	}))
	defer own.Close()
	p := &proxy.Proxy{Lookup: toLoopback, Upstream: http.ProxyURL(&url.URL{Scheme: "http", User: url.UserPassword("me", "hunter2"), Host: own.Listener.Addr().String()})}
	conn, err := net.Dial("tcp", start(t, p, "a.test", "127.0.0.1:443").Host)
	tooltest.Must(t, err)
	defer conn.Close()
	fmt.Fprint(conn, "CONNECT a.test:443 HTTP/1.0\r\n\r\n")
	if reply, _ := io.ReadAll(conn); !strings.Contains(string(reply), "402 Payment Required") {
		t.Errorf("got %q", reply)
	}
}

func TestMalformedHosts(t *testing.T) {
	for _, pattern := range []string{"", "*", "a.test,b.test", "https://a.test", "a.test/x", "a.test:0", "a.test:70000", "a*.test", "ä.test", "localhost", "127.0.0.1", "[::1]"} {
		if _, err := proxy.ParseHosts([]string{pattern}); err == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}

package tools

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
)

type proxyFunc func(*http.Request) (*url.URL, error)

// guardedTransport applies the rules and the address check to every request, and
// so to every redirect.
type guardedTransport struct{ proxy proxyFunc }

func (g guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, host := request.Context(), request.URL.Hostname()
	// Such a name is mapped to another before it is dialled, out of the rules' sight.
	if !isASCII(host) {
		return nil, Errorf(CodeInvalidInput, "the host %q is not ASCII; write its xn-- form", host)
	}
	rules := rulesFor(ctx, fetchName)
	if err := denial(rules.Judge(request.URL.String())); err != nil {
		return nil, err
	}
	proxy, err := g.proxy(request)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	switch {
	case rules.NamesHost(request.URL):
	case proxy != nil:
		// The proxy does the dialling, so the name can only be checked beforehand.
		if err := checkName(ctx, host); err != nil {
			return nil, err
		}
	default:
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			dialled, _ := netip.ParseAddrPort(address) // the zero address is not public
			return checkAddress(host, dialled.Addr())
		}
	}
	// A kept connection could carry a later request past the check.
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), DialContext: dialer.DialContext, DisableKeepAlives: true}
	return transport.RoundTrip(request)
}

func checkName(ctx context.Context, host string) error {
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return Errorf(CodeDenied, "%s does not resolve here, so it is not known to be public; the user can permit it with --allow 'fetch(%[1]s)'", host)
	}
	for _, address := range addresses {
		if err := checkAddress(host, address); err != nil {
			return err
		}
	}
	return nil
}

func checkAddress(host string, address netip.Addr) error {
	if isPublic(address) {
		return nil
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return Errorf(CodeDenied, "%s is a local or private address; the user can permit it with --allow 'fetch(%[1]s)'", host)
}

package fetch

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"unicode"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/internal/address"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/x/option"
)

type proxyFunc func(*http.Request) (*url.URL, error)

// guardedTransport applies the rules and the address check to every request, and
// so to every redirect.
type guardedTransport struct {
	proxy proxyFunc
	rules rule.List
}

func (g guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, host := request.Context(), request.URL.Hostname()
	// Such a name is mapped to another before it is dialled, out of the rules' sight.
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		return nil, tools.Errorf(tools.CodeInvalidInput, "the host %q is not ASCII; write its xn-- form", host)
	}
	if err := g.rules.Judge(request.URL.String()); err != nil {
		return nil, tools.Errorf(tools.CodeDenied, "%w", err)
	}
	proxy, err := g.proxy(request)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	switch {
	case g.rules.NamesHost(request.URL): // the user has allowed this host, private or not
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
		return refuse(host, "does not resolve here, so it is not known to be public")
	}
	for _, address := range addresses {
		if err := checkAddress(host, address); err != nil {
			return err
		}
	}
	return nil
}

func checkAddress(host string, ip netip.Addr) error {
	if address.IsPublic(ip) {
		return nil
	}
	return refuse(host, "is a local or private address")
}

func refuse(host, reason string) error {
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return tools.Errorf(tools.CodeDenied, "%s %s; the user can permit it with %s", host, reason, option.Allow.With("fetch("+host+")"))
}

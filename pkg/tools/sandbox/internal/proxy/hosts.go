package proxy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"agentctl/pkg/x/option"
)

// Hosts are the places that may be reached.
type Hosts []host

type host struct {
	name string // in lower case, or an address in its usual form; "*." starts a wildcard
	port uint16 // 0 for any
}

// ParseHosts reads patterns of the form HOST[:PORT], where HOST is a name,
// *.NAME or an address.
func ParseHosts(patterns []string) (hosts Hosts, err error) {
	for _, pattern := range patterns {
		h, err := parseHost(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", option.AllowHost.With(pattern), err)
		}
		hosts = append(hosts, h)
	}
	return hosts, nil
}

var errMalformed = errors.New("this is not HOST or HOST:PORT; " +
	"write one host for each use, as in pypi.org, *.example.com or localhost:5432")

func parseHost(pattern string) (h host, err error) {
	name, port, err := net.SplitHostPort(pattern)
	if err != nil {
		name = strings.TrimSuffix(strings.TrimPrefix(pattern, "["), "]")
	} else {
		h.port = parsePort(port)
		if h.port == 0 {
			return h, errMalformed
		}
	}
	h.name = canonical(name)
	if _, err := netip.ParseAddr(h.name); err != nil && !isName(strings.TrimPrefix(h.name, "*.")) {
		return h, errMalformed
	}
	if h.port == 0 && h.loopback() != nil {
		return h, fmt.Errorf("that would open every service of this machine; add a port, as in %s", net.JoinHostPort(h.name, "5432"))
	}
	return h, nil
}

// parsePort returns 0 if text is no port.
func parsePort(text string) uint16 {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return uint16(port)
}

func canonical(name string) string {
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

func isName(name string) bool {
	const maxLength = 253
	return len(name) <= maxLength && !slices.Contains(strings.Split(name, "."), "") &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

// loopback returns the addresses of h if it is a service of this machine.
func (h host) loopback() []netip.AddrPort {
	if h.name == "localhost" {
		return []netip.AddrPort{
			netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), h.port),
			netip.AddrPortFrom(netip.IPv6Loopback(), h.port),
		}
	}
	if ip, err := netip.ParseAddr(h.name); err == nil && ip.IsLoopback() {
		return []netip.AddrPort{netip.AddrPortFrom(ip, h.port)}
	}
	return nil
}

// Services returns the allowed addresses on this machine's loopback.
func (hosts Hosts) Services() (services []netip.AddrPort) {
	for _, h := range hosts {
		services = append(services, h.loopback()...)
	}
	slices.SortFunc(services, netip.AddrPort.Compare)
	return slices.Compact(services)
}

func (hosts Hosts) allow(name string, port uint16) bool {
	return slices.ContainsFunc(hosts, func(h host) bool { return h.hasPort(port) && h.hasName(name) })
}

func (h host) hasPort(port uint16) bool { return h.port == 0 || h.port == port }

func (h host) hasName(name string) bool {
	if name == h.name {
		return true
	}
	domain, isWildcard := strings.CutPrefix(h.name, "*")
	return isWildcard && isName(name) && strings.HasSuffix(name, domain)
}

// allowAddress reports whether the address itself was named.
func (hosts Hosts) allowAddress(address netip.AddrPort) bool {
	return slices.Contains(hosts.Services(), address) || slices.ContainsFunc(hosts, func(h host) bool {
		return h.name == address.Addr().String() && h.hasPort(address.Port())
	})
}

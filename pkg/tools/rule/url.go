package rule

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/glob"
)

// URL is the Kind for a web address.
var URL Kind = urlKind{}

type urlKind struct{}

// A urlGlob is [SCHEME://]HOST[:PORT][/PATH]. Each part is matched on its own, so
// that no * reaches from one into the next.
type urlGlob struct{ scheme, host, port, path string }

func parseURLGlob(pattern string) urlGlob {
	g := urlGlob{scheme: "*", port: "*", path: "*"}
	if scheme, rest, ok := strings.Cut(pattern, "://"); ok {
		g.scheme = strings.ToLower(scheme)
		g.port = "" // the scheme's own
		pattern = rest
	}
	if i := strings.Index(pattern, "/"); i >= 0 {
		pattern, g.path = pattern[:i], pattern[i:]
	}
	if i := strings.LastIndex(pattern, ":"); i > strings.LastIndex(pattern, "]") {
		pattern, g.port = pattern[:i], pattern[i+1:]
	}
	// In "example.com*" and "localhost:80*" the star is meant for the path.
	if g.port != "*" {
		g.port = strings.TrimSuffix(g.port, "*")
	}
	g.host = strings.ToLower(pattern)
	return g
}

// allowedHost is the host as an allow rule means it.
func (g urlGlob) allowedHost() string {
	return cmp.Or(canonicalHost(strings.TrimSuffix(g.host, "*")), "*")
}

func (urlKind) Check(r Rule) error {
	g := parseURLGlob(r.Glob)
	host := g.allowedHost()
	hasInnerStar := host != "*" && strings.Contains(strings.TrimPrefix(host, "*."), "*")
	isVague := hasInnerStar || strings.HasSuffix(g.host, ".*")
	isMalformed := g.host == "" || strings.ContainsAny(g.host, "@ ")
	if isMalformed || isVague && !r.Deny {
		return errors.New("names no clear host; " +
			"write it like example.com, *.example.com, localhost:8080 or https://example.com/docs/*")
	}
	return nil
}

func (urlKind) Judge(l List, address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return errors.New("the URL cannot be checked against the rules; write it in full, as in https://example.com/")
	}
	return l.Decide(u.Redacted(), func(r Rule) bool {
		if r.Deny {
			return deniesURL(r.Glob, u)
		}
		return parseURLGlob(r.Glob).allows(u)
	})
}

// NamesHost reports whether an allow rule covers u and names its host or domain.
func (l List) NamesHost(u *url.URL) bool {
	return slices.ContainsFunc(l.Allow, func(r Rule) bool {
		g := parseURLGlob(r.Glob)
		return g.allowedHost() != "*" && g.allows(u)
	})
}

func (g urlGlob) allows(u *url.URL) bool {
	matchesOrigin := glob.Text(g.scheme, u.Scheme) &&
		glob.Text(g.allowedHost(), canonicalHost(u.Hostname())) &&
		glob.Text(cmp.Or(g.port, defaultPort(u)), port(u))
	switch {
	case !matchesOrigin:
		return false
	case g.path == "*", g.path == "/*":
		return true
	case strings.Contains(u.Path, "/.."), strings.Contains(u.Path, `\`): // servers differ on where these lead
		return false
	}
	return matchesPath(g.path, cmp.Or(u.Path, "/"), u.RawQuery)
}

// deniesURL reports whether the glob of a deny rule matches u. It disregards the scheme and the case of the path.
func deniesURL(pattern string, u *url.URL) bool {
	if glob.Text(pattern, u.String()) {
		return true
	}
	g := parseURLGlob(pattern)
	if !glob.Text(canonicalHost(g.host), canonicalHost(u.Hostname())) || !glob.Text(cmp.Or(g.port, "*"), port(u)) {
		return false
	}
	denied := strings.ToLower(g.path)
	name := strings.ToLower(path.Clean("/" + u.Path))
	return matchesPath(denied, name, strings.ToLower(u.RawQuery)) || glob.Text(denied, name+"/")
}

func matchesPath(pattern, name, query string) bool {
	if unescaped, err := url.PathUnescape(pattern); err == nil {
		pattern = unescaped
	}
	if strings.Contains(pattern, "?") {
		name += "?" + query
	}
	return glob.Text(pattern, name)
}

func canonicalHost(host string) string {
	host = strings.Trim(host, "[]")
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

func port(u *url.URL) string { return cmp.Or(strings.TrimLeft(u.Port(), "0"), defaultPort(u)) }

func defaultPort(u *url.URL) string {
	if u.Scheme == "https" {
		return "443"
	}
	return "80"
}

package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"agentctl/pkg/agent"
)

func checkToken(token string) error {
	if token == "" {
		return agent.Errorf(agent.CodeUsage, "AGENTCTL_TOKEN is empty; give it a value, or unset it to have a token made")
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return agent.Errorf(agent.CodeUsage, "AGENTCTL_TOKEN has a space or a character that no header can carry; use printable ASCII")
	}
	return nil
}

// sameSecret compares digests, so that its time does not even tell the length.
func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// withToken refuses a request that lacks the bearer token.
func (s *Server) withToken(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) *httpError {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || !sameSecret(strings.TrimSpace(token), s.options.Token) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return refuse(http.StatusUnauthorized, "the token is missing or wrong; send the header `Authorization: Bearer TOKEN`")
		}
		return next(w, r)
	}
}

// withTokenOrSecret is for EventSource, which cannot send a header.
func (s *Server) withTokenOrSecret(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) *httpError {
		if sameSecret(r.URL.Query().Get("secret"), s.secretOf(r.PathValue("id"))) {
			return next(w, r)
		}
		return s.withToken(next)(w, r)
	}
}

// secretOf returns the secret that lets a client read the events of one run, and nothing else.
func (s *Server) secretOf(runID string) string {
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte(runID))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// parseOrigins spells each origin as a browser does.
func parseOrigins(origins []string) (parsed []string, err error) {
	for _, given := range origins {
		origin, ok := parseOrigin(given)
		if !ok {
			return nil, agent.Errorf(agent.CodeUsage,
				"--allow-origin %q is not an origin; write it as https://example.com or http://localhost:3000", given)
		}
		parsed = append(parsed, origin)
	}
	return parsed, nil
}

func parseOrigin(given string) (origin string, ok bool) {
	origin = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(given), "/"))
	if strings.Contains(origin, "*") {
		return origin, origin == "*"
	}
	u, err := url.Parse(origin)
	if err != nil || u.Host == "" || origin != u.Scheme+"://"+u.Host {
		return "", false
	}
	defaultPorts := map[string]string{"http": ":80", "https": ":443"}
	return strings.TrimSuffix(origin, defaultPorts[u.Scheme]), true
}

// withOriginRule turns away the pages of other origins, and answers the
// preflight requests of those that are allowed.
func (s *Server) withOriginRule(next http.Handler) http.Handler {
	return handler(func(w http.ResponseWriter, r *http.Request) *httpError {
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		header.Set("Vary", "Origin")

		origin := r.Header.Get("Origin")
		if origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host {
			if !slices.Contains(s.origins, origin) && !slices.Contains(s.origins, "*") {
				return refuse(http.StatusForbidden, "pages of %.100q may not call this server; start it with --allow-origin", origin)
			}
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Expose-Headers", "Retry-After")
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
				header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID")
				header.Set("Access-Control-Max-Age", "600")
				w.WriteHeader(http.StatusNoContent)
				return nil
			}
		}
		next.ServeHTTP(w, r)
		return nil
	})
}

package replay

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"agentctl/pkg/secret"
)

const mask = "[redacted]"

// maskFor returns a replacer that hides the request's credentials in a response.
// In a failure, the value of any header that the user added counts as one. In
// an answer only those named like one do, as a mask there changes the answer.
func maskFor(req *http.Request, failed bool) *strings.Replacer {
	password, _ := req.URL.User.Password()
	secrets := []string{req.URL.User.Username(), password}
	for _, fields := range []map[string][]string{req.Header, req.URL.Query()} {
		for name, values := range fields {
			if secret.IsName(name) || (failed && !isProtocolField(name)) {
				for _, value := range values {
					// The last word is the key of "Bearer KEY".
					secrets = append(secrets, value, value[strings.LastIndexByte(value, ' ')+1:])
				}
			}
		}
	}
	secrets = slices.DeleteFunc(secrets, isPlaceholder)
	// Longest first, or a secret that starts with another would keep its end.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })

	var pairs []string
	for _, secret := range secrets {
		quoted, _ := json.Marshal(secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		for _, form := range []string{secret, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), url.QueryEscape(secret)} {
			pairs = append(pairs, form, mask)
		}
	}
	return strings.NewReplacer(pairs...)
}

func isProtocolField(name string) bool {
	fields := []string{"accept", "content-type", "user-agent", "anthropic-version", "api-version"}
	return slices.Contains(fields, strings.ToLower(name))
}

// isPlaceholder reports a stand-in key for a local server, such as "x" or
// "anything". Masking it would damage ordinary text.
func isPlaceholder(key string) bool {
	isWord := !strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsLower(r) })
	return len(key) < 8 || (isWord && len(key) < 16)
}

// publicURL returns the URL without the parts that can hold credentials.
func publicURL(text string, keepPath bool) string {
	address, err := url.Parse(text)
	if err != nil {
		return ""
	}
	public := url.URL{Scheme: address.Scheme, Host: address.Host}
	if keepPath {
		public.Path = address.Path
	}
	return public.String()
}

package wire

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"agentctl/pkg/secret"
)

// addCredentialsTo keeps the endpoint's credentials out of what a run's tools return.
func (c *Client) addCredentialsTo(secrets *secret.Masker) {
	secrets.Learn("api-key", c.keys.current())
	secrets.Learn("base-url", c.endpoint.BaseURL)
	for name, values := range c.endpoint.Header {
		for _, value := range values {
			secrets.Learn(name, value)
		}
	}
}

// A shorter key or value is a placeholder or a setting. Masking it would garble the text.
const (
	shortestKey   = 4
	shortestValue = 8
)

// mask hides the endpoint's credentials in text.
func (c *Client) mask(text string) string {
	secrets := c.credentials()
	// Longest first, or a secret that starts with another would keep its end.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) >= shortestKey {
			text = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***").Replace(text)
		}
	}
	return text
}

// credentials returns the keys and the password, and any value of a header or of
// the base URL that is long enough to be one.
func (c *Client) credentials() []string {
	secrets := c.keys.all()
	var values []string
	for _, header := range c.endpoint.Header {
		for _, value := range header {
			values = append(values, value)
			values = append(values, strings.Fields(value)...)
		}
	}
	if base, err := url.Parse(c.endpoint.BaseURL); err == nil {
		for _, query := range base.Query() {
			values = append(values, query...)
		}
		if base.User != nil {
			password, _ := base.User.Password()
			basic := base64.StdEncoding.EncodeToString([]byte(base.User.Username() + ":" + password))
			secrets = append(secrets, password, basic)
			values = append(values, base.User.Username())
		}
	}
	values = slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestValue })
	return append(secrets, values...)
}

package wire

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"agentctl/pkg/secret"
)

// tellCredentials keeps the endpoint's credentials out of what a run's tools return.
func (c *Client) tellCredentials(secrets *secret.Masker) {
	secrets.Learn("api-key", c.keys.current())
	secrets.Learn("base-url", c.endpoint.BaseURL)
	for name, values := range c.endpoint.Header {
		for _, value := range values {
			secrets.Learn(name, value)
		}
	}
}

// mask hides the endpoint's credentials in text.
func (c *Client) mask(text string) string {
	// Shorter values are placeholders or settings, and would garble the text.
	const shortestKey, shortestValue = 4, 8
	secrets := c.keys.all()
	var values []string
	for _, header := range c.endpoint.Header {
		for _, value := range header {
			values = append(append(values, value), strings.Fields(value)...)
		}
	}
	if base, err := url.Parse(c.endpoint.BaseURL); err == nil {
		for _, query := range base.Query() {
			values = append(values, query...)
		}
		if base.User != nil {
			password, _ := base.User.Password()
			basic := base64.StdEncoding.EncodeToString([]byte(base.User.Username() + ":" + password))
			secrets, values = append(secrets, password, basic), append(values, base.User.Username())
		}
	}
	secrets = append(secrets, slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestValue })...)
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		if len(secret) >= shortestKey {
			text = strings.NewReplacer(secret, "***", url.QueryEscape(secret), "***").Replace(text)
		}
	}
	return text
}

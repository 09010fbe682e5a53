package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

// authorize gives the endpoint its headers and its key. A key command takes the
// place of the vendor's key variables.
func (c Catalog) authorize(endpoint *llm.Endpoint, v Vendor, choice Choice) error {
	endpoint.Header = http.Header{}
	for name, value := range v.Headers {
		endpoint.Header.Set(name, trim(value))
	}
	for name, values := range choice.Header {
		endpoint.Header[http.CanonicalHeaderKey(name)] = values
	}
	for name, values := range endpoint.Header {
		if name == "" || strings.ContainsFunc(name, notInHeaderName) || slices.ContainsFunc(values, hasControl) {
			return fmt.Errorf("the header %q has a character that HTTP does not allow; remove it", name)
		}
	}

	if command := cmp.Or(choice.KeyCommand, v.KeyCommand); command != "" {
		if c.RunKeyCommand == nil {
			return errors.New("a key command is given, but the catalog cannot run one; set Catalog.RunKeyCommand")
		}
		endpoint.RenewKey = func(ctx context.Context) (string, error) { return c.keyFrom(ctx, command) }
		return nil
	}
	variable := c.keyVariable(v)
	if endpoint.Key = c.getenv(variable); hasControl(endpoint.Key) {
		return fmt.Errorf("%s has a line break or another control character inside it; set it to the key alone", variable)
	}
	return nil
}

// keyVariable returns the first of the vendor's key variables that is set.
func (c Catalog) keyVariable(v Vendor) string {
	for _, name := range v.keyVariables() {
		if c.getenv(name) != "" {
			return name
		}
	}
	return ""
}

func (c Catalog) keyFrom(ctx context.Context, command string) (string, error) {
	output, err := c.RunKeyCommand(ctx, command)
	key := trim(output)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", llm.Errorf(llm.CodeAuth, "the key command failed (%w); run it by hand to see why", err)
	case key == "" || hasControl(key):
		return "", llm.Errorf(llm.CodeAuth, "the key command did not print one line of text; make it print the key alone")
	}
	return key, nil
}

func (s server) checkKey() error {
	inHeader := slices.ContainsFunc([]string{"Authorization", "Api-Key", "X-Api-Key", "X-Goog-Api-Key"}, func(name string) bool {
		return s.endpoint.Header.Get(name) != ""
	})
	if s.keyOptional || s.vendor.KeyEnv == "" || s.endpoint.Key != "" || s.endpoint.RenewKey != nil || inHeader {
		return nil
	}
	return fmt.Errorf("no key for provider %q; set %s, or give %s", s.vendor.Name, strings.Join(s.vendor.keyVariables(), " or "), option.Name("KeyCommand"))
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

func notInHeaderName(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}

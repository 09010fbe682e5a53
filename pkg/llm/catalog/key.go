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
func (c Catalog) authorize(s *server, choice Choice) error {
	endpoint, v := &s.endpoint, s.vendor
	endpoint.Header, s.bearerKey = c.headerFromVariables(v), v.Name == vendorBedrock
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

	variable := c.firstSet(v.keyVariables())
	command := cmp.Or(choice.KeyCommand, v.KeyCommand)
	if command == "" && variable == "" && !s.keyInHeader() {
		switch {
		case s.takesCloudCredentials(vendorBedrock) && c.getenv(awsKeyIDEnv) != "":
			return c.signWithAWSKeys(s)
		case s.takesCloudCredentials(vendorVertex) && c.getenv(googleCredentialsEnv) != "":
			return c.useGoogleCredentials(s)
		case s.listedAs == vendorVertex:
			command = gcloudToken
		}
	}
	if command != "" {
		if c.RunKeyCommand == nil {
			return errors.New("a key command is given, but the catalog cannot run one; set Catalog.RunKeyCommand")
		}
		if c.ExpectKeyCommand != nil {
			c.ExpectKeyCommand(command)
		}
		endpoint.RenewKey = func(ctx context.Context) (string, error) { return c.keyFrom(ctx, command) }
		return nil
	}
	s.bearerKey = s.bearerKey || variable != "" && variable == v.tokenEnv
	if endpoint.Key = c.getenv(variable); hasControl(endpoint.Key) {
		return fmt.Errorf("%s has a line break or another control character inside it; set it to the key alone", variable)
	}
	return nil
}

// takesCloudCredentials is false for a row that names a key variable of its own.
func (s server) takesCloudCredentials(cloud string) bool {
	usual, _ := find(builtIn, cloud)
	return s.vendor.Name == cloud && s.vendor.KeyEnv == usual.KeyEnv
}

// headerFromVariables reads what the vendor's own SDK reads.
func (c Catalog) headerFromVariables(v Vendor) http.Header {
	header := http.Header{}
	for _, source := range v.headerEnvs {
		value := c.getenv(source.variable)
		if source.header != "" && value != "" {
			value = source.header + ":" + value
		}
		for line := range strings.Lines(value) {
			if name, value, ok := strings.Cut(line, ":"); ok {
				header.Set(trim(name), trim(value))
			}
		}
	}
	return header
}

// firstSet returns the first of variables that is set, or "".
func (c Catalog) firstSet(variables []string) string {
	for _, name := range variables {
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

func (s server) keyInHeader() bool {
	return slices.ContainsFunc([]string{"Authorization", "Api-Key", "X-Api-Key", "X-Goog-Api-Key"}, func(name string) bool {
		return s.endpoint.Header.Get(name) != ""
	})
}

func (s server) checkKey() error {
	hasKey := s.endpoint.Key != "" || s.endpoint.RenewKey != nil || s.keyInHeader()
	if hasKey || s.endpoint.Sign != nil || s.keyOptional || s.vendor.KeyEnv == "" {
		return nil
	}
	variables := s.vendor.keyVariables()
	if s.takesCloudCredentials(vendorBedrock) {
		variables = append(variables, awsKeyIDEnv)
	}
	return fmt.Errorf("no key for provider %q; set %s, or give %s", s.vendor.Name, strings.Join(variables, " or "), option.KeyCommand)
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

func notInHeaderName(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}

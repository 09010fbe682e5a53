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
	v := s.vendor
	header, err := c.header(v, choice)
	if err != nil {
		return err
	}
	s.endpoint.Header = header
	s.bearerKey = v.Name == vendorBedrock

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
		return c.useKeyCommand(s, command)
	}
	if variable != "" && variable == v.tokenEnv {
		s.bearerKey = true
	}
	s.endpoint.Key = c.getenv(variable)
	if hasControl(s.endpoint.Key) {
		return fmt.Errorf("%s has a line break or another control character inside it; set it to the key alone", variable)
	}
	return nil
}

// useKeyCommand makes s run command when a request needs a key.
func (c Catalog) useKeyCommand(s *server, command string) error {
	if c.RunKeyCommand == nil {
		return errors.New("a key command is given, but the catalog cannot run one; set Catalog.RunKeyCommand")
	}
	if c.ExpectKeyCommand != nil {
		c.ExpectKeyCommand(command)
	}
	s.endpoint.RenewKey = func(ctx context.Context) (string, error) { return c.keyFrom(ctx, command) }
	return nil
}

// header merges the headers of the vendor's variables, its row and the choice. The later wins.
func (c Catalog) header(v Vendor, choice Choice) (http.Header, error) {
	header := c.headerFromVariables(v)
	for name, value := range v.Headers {
		header.Set(name, trim(value))
	}
	for name, values := range choice.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	for name, values := range header {
		if name == "" || strings.ContainsFunc(name, notInHeaderName) || slices.ContainsFunc(values, hasControl) {
			return nil, fmt.Errorf("the header %q has a character that HTTP does not allow; remove it", name)
		}
	}
	return header, nil
}

// takesCloudCredentials reports whether s is this cloud, and may be sent its usual
// credentials. A row that names a key variable of its own may not.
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
	needsKey := !s.keyOptional && s.vendor.KeyEnv != "" && s.endpoint.Sign == nil
	hasKey := s.endpoint.Key != "" || s.endpoint.RenewKey != nil || s.keyInHeader()
	if hasKey || !needsKey {
		return nil
	}
	variables := s.vendor.keyVariables()
	if s.takesCloudCredentials(vendorBedrock) {
		variables = append(variables, awsKeyIDEnv)
	}
	return fmt.Errorf("no key for provider %q; set %s, or give %s",
		s.vendor.Name, strings.Join(variables, " or "), option.KeyCommand)
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

func notInHeaderName(r rune) bool {
	return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
}

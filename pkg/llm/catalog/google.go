package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/transport"
)

const (
	googleCredentialsEnv = "GOOGLE_APPLICATION_CREDENTIALS" //nolint:gosec // a variable's name
	googleScope          = "https://www.googleapis.com/auth/cloud-platform"
)

// useGoogleCredentials makes s get its tokens by a file of credentials. The file is read
// now, since it often lies in the workspace, where a model could change it.
func (c Catalog) useGoogleCredentials(s *server) error {
	file, err := readCredentials(c.getenv(googleCredentialsEnv))
	if err != nil {
		return fmt.Errorf("%s: %w", googleCredentialsEnv, err)
	}
	s.endpoint.RenewKey = func(ctx context.Context) (string, error) {
		limited, cancel := context.WithTimeout(ctx, cmp.Or(c.IdleTimeout, llm.DefaultIdleTimeout))
		defer cancel()
		token, err := googleToken(limited, file)
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case err != nil:
			return "", llm.Errorf(llm.CodeAuth,
				"the credentials of %s gave no token: %.500v; check that file, and what its account may do",
				googleCredentialsEnv, err)
		}
		return token, nil
	}
	return nil
}

func readCredentials(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		// The value is not shown: a common slip is to set it to the key itself.
		return nil, errors.New("it names no file; set it to the path of a JSON file of credentials")
	}
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !gjson.ValidBytes(file) || gjson.GetBytes(file, "type").Str == "" {
		return nil, errors.New(`its file is not JSON with a "type"; name a service account's key, or the file of a workload identity`)
	}
	return file, nil
}

func googleToken(ctx context.Context, file []byte) (string, error) {
	// Not Catalog.Transport, which may be recording.
	client := &http.Client{Transport: tokenTransport{ctx, transport.Shared()}}
	kind := google.CredentialsType(gjson.GetBytes(file, "type").Str)
	ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
	credentials, err := google.CredentialsFromJSONWithType(ctx, file, kind, googleScope)
	if err != nil {
		return "", err
	}
	token, err := credentials.TokenSource.Token()
	if err != nil {
		return "", err
	}
	if token.AccessToken == "" {
		return "", errors.New("the answer held none")
	}
	return token.AccessToken, nil
}

// A tokenTransport carries the requests that a file of credentials asks for.
type tokenTransport struct {
	ctx  context.Context // the library sends some requests without it
	next http.RoundTripper
}

func (t tokenTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if !mayServeTokens(request.URL) {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, errors.New("only HTTPS is used, and never a metadata service")
	}
	return t.next.RoundTrip(request.WithContext(t.ctx))
}

// mayServeTokens rules out the clouds' metadata services, which have link-local
// addresses or internal names, and speak plain HTTP.
func mayServeTokens(address *url.URL) bool {
	host := strings.ToLower(strings.TrimSuffix(address.Hostname(), "."))
	ip := net.ParseIP(host)
	if ip.IsLoopback() || host == "localhost" {
		return true
	}
	return address.Scheme == "https" && !ip.IsLinkLocalUnicast() && !strings.HasPrefix(host+".", "metadata.")
}

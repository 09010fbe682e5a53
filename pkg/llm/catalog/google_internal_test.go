package catalog

import (
	"net/url"
	"testing"
)

// The rule is tested by itself, so that no fault in it could send a request.
func TestWhereTokensAreAskedFor(t *testing.T) {
	for address, want := range map[string]bool{
		"https://sts.test/v1/token": true,
		"http://127.0.0.1:8080":     true,
		"http://plain.test/token":   false,
		"https://metadata.test/":    false,
		"https://[fe80::1]/":        false,
	} {
		parsed, err := url.Parse(address)
		if err != nil || mayServeTokens(parsed) != want {
			t.Errorf("%s: want %v (%v)", address, want, err)
		}
	}
}

package rule_test

import (
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/rule"
)

func TestPaths(t *testing.T) {
	tooltest.ExpectRulings(t, tooltest.Rules(t, rule.Path, true, "*.pem", "secrets/*", "./top"),
		[]string{"a.go", "pem", "src/secrets/x", "src/top", "secrets.go"},
		[]string{"a.pem", "a/b/c.PEM", "./secrets/x", "a/../secrets//x/y", "ſecrets/x", "top", "top/x"})
	tooltest.ExpectRulings(t, tooltest.Rules(t, rule.Path, false, "docs/", "*.md"),
		[]string{"docs/a/b", "./README.md", "src/../docs/a"},
		[]string{"src/a.md", "docs/../main.go", "a.md/main.go", "DOCS/a", "../docs/a", "docs2/a"})
}

func TestURLs(t *testing.T) {
	tooltest.ExpectRulings(t, tooltest.Rules(t, rule.URL, false, "https://example.com/docs/*", "https://a.test*", "*.b.test", "localhost:8080", "[::1]"), []string{
		"https://example.com/docs/a?b", "https://EXAMPLE.com.:443/docs/", "https://a.test/x", "http://x.y.b.test:81/", "http://localhost:8080", "http://[0::1]:1/",
	}, []string{
		"http://example.com/docs/a", "https://example.com:444/docs/a", "https://example.com/x", "https://example.com/docs/../x", "https://example.com/docs/%2e%2e/x",
		"https://a.test.evil.test/", "https://a.test@evil.test/", "https://evil.test/.b.test", "https://evil.test#.b.test", "https://evilb.test", "http://localhost:80801", "a.test",
	})
	tooltest.ExpectRulings(t, tooltest.Rules(t, rule.URL, true, "https://example.com/admin/*", "*tracker*"), []string{"https://example.com/", "https://other.test/admin/"}, []string{
		"http://example.com:81/admin/a", "https://u@Example.com./x/../ADMIN//a", "https://example.com/%61dmin", "https://TRACKER.test", "https://a.test/tracker",
	})
}

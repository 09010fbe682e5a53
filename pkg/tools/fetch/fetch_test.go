package fetch_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/fetch"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func allowing(server *httptest.Server) string {
	return "fetch(" + server.Listener.Addr().String() + ")"
}

func TestFetch(t *testing.T) {
	late := strings.Repeat(" ", 2000) + "café"
	for name, c := range map[string]struct {
		status            int
		contentType, body string
		code              tools.Code
		text              string
	}{
		"html":         {200, "text/html", "<h1>Hi</h1><script>x</script><p>there", "", "# Hi\n\nthere"},
		"json":         {200, "application/json", `{"a":"<b>"}`, "", `{"a":"<b>"}`},
		"header":       {200, "text/plain; charset=iso-8859-1", "caf\xe9", "", "café"},
		"meta":         {200, "text/html", "<meta charset=shift_jis>\x93\xfa", "", "日"},
		"late UTF-8":   {200, "text/html", late, "", "café"},
		"UTF-16":       {200, "text/plain", "\xff\xfeh\x00i\x00", "", "hi"},
		"image":        {200, "image/png", "\x89PNG\r\n\x1a\n", tools.CodeFailed, "image/png, which is not text"},
		"missing":      {404, "text/plain", "gone", tools.CodeFailed, "404 Not Found\ngone"},
		"huge":         {200, "text/plain", strings.Repeat("x", 6<<20), "", "only its first 5 MiB"},
		"huge, in two": {200, "text/plain", late + strings.Repeat("é", 3<<20), "", "café"},
	} {
		t.Run(name, func(t *testing.T) {
			server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.contentType)
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})
			set := tooltest.NewSet(t, nil, tools.Policy{Allow: []string{allowing(server)}}, fetch.Tool())
			tooltest.Expect(t, tooltest.Call(t, set, "fetch", "url", server.URL), c.code, c.text)
		})
	}
}

func TestFetchGuards(t *testing.T) {
	private := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the private server was reached") })
	named := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("to"), http.StatusFound) })
	get := func(address string, policy tools.Policy) tools.Result {
		return tooltest.Call(t, tooltest.NewSet(t, nil, policy, fetch.Tool()), "fetch", "url", address)
	}
	for _, allow := range [][]string{nil, {"fetch"}, {"fetch(*)"}, {"fetch(http://*:*/*)"}} {
		tooltest.Expect(t, get(private.URL, tools.Policy{Allow: allow}), tools.CodeDenied, "Allow \"fetch(127.0.0.1)\"")
	}
	tooltest.Expect(t, get(strings.Replace(private.URL, "127.0.0.1", "localhost", 1), tools.Policy{}), tools.CodeDenied, "private address")

	redirect := named.URL + "?to=" + private.URL
	tooltest.Expect(t, get(redirect, tools.Policy{Allow: []string{allowing(named)}}), tools.CodeDenied, "only these calls")
	tooltest.Expect(t, get(redirect, tools.Policy{Allow: []string{allowing(named), "fetch(*)"}}), tools.CodeDenied, "private address")
	tooltest.Expect(t, get(redirect, tools.Policy{Allow: []string{"fetch(127.0.0.1)"}, Deny: []string{allowing(private)}}), tools.CodeDenied, "by the rule")
	tooltest.Expect(t, get("file:///notes.txt", tools.Policy{}), tools.CodeInvalidInput, "not an http")
	tooltest.Expect(t, get(strings.Replace(private.URL, "127", "１27", 1), tools.Policy{}), tools.CodeInvalidInput, "not ASCII")
}

func TestFetchThroughProxy(t *testing.T) {
	proxy := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "proxied ", r.Host) })
	target := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the proxy was bypassed") })
	tool := fetch.Through(func(*http.Request) (*url.URL, error) { return url.Parse(proxy.URL) })
	tooltest.Expect(t, tooltest.Call(t, tooltest.NewSet(t, nil, tools.Policy{}, tool), "fetch", "url", target.URL), tools.CodeDenied, "private address")
	tooltest.Expect(t, tooltest.Call(t, tooltest.NewSet(t, nil, tools.Policy{Allow: []string{allowing(target)}}, tool), "fetch", "url", target.URL), "", "proxied 127.0.0.1")
}

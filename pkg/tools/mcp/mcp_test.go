//go:build unix

package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/mcp"
	"agentctl/pkg/tools/process"
)

func TestMain(m *testing.M) {
	if os.Getenv("TEST_SERVER") == "" {
		goleak.VerifyTestMain(m)
	}
	fmt.Println("a banner where only messages belong")
	fmt.Println(`{"level":"info","id":1,"msg":"and a log"}`)
	fmt.Fprintln(os.Stderr, strings.Repeat("more than a pipe holds ", 10_000))
	_ = newServer(nil).Run(context.Background(), &sdk.StdioTransport{})
	syscall.Exit(0) // os.Exit would wait a second for the race detector
}

// newServer returns a server whose calls end when over is closed.
func newServer(over <-chan struct{}) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, run func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult) {
		server.AddTool(
			&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: name == "echo"}},
			func(ctx context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return run(ctx, call), nil
			})
	}
	text := func(text string) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
	}
	for _, name := range []string{"echo", "a.b", "a_b", strings.Repeat("long", 20)} {
		add(name, func(_ context.Context, call *sdk.CallToolRequest) *sdk.CallToolResult {
			return text(string(call.Params.Arguments))
		})
	}
	for name, result := range map[string]*sdk.CallToolResult{
		"env":        text(os.Getenv("GIVEN_TOKEN") + "," + os.Getenv("OTHER_TOKEN")),
		"pid":        text(strconv.Itoa(os.Getpid())),
		"places":     text(os.Getenv("PLACES")),
		"fail":       {IsError: true, Content: text("no such row").Content},
		"image":      {Content: []sdk.Content{&sdk.TextContent{Text: "look"}, &sdk.ImageContent{MIMEType: "image/png", Data: []byte("abc")}}},
		"structured": {StructuredContent: map[string]int{"n": 1}},
	} {
		add(name, func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult { return result })
	}
	add("wait", func(ctx context.Context, call *sdk.CallToolRequest) *sdk.CallToolResult {
		_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: call.Params.GetProgressToken(), Progress: 1, Total: 2, Message: "half"})
		select {
		case <-ctx.Done():
		case <-over:
		}
		return text("")
	})
	add("flood", func(_ context.Context, call *sdk.CallToolRequest) *sdk.CallToolResult {
		// Blanks before the message make its line as long, and are quicker to parse.
		os.Stdout.WriteString(strings.Repeat(" ", int(gjson.GetBytes(call.Params.Arguments, "mib").Int())<<20))
		return text("whole")
	})
	add("die", func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
		fmt.Fprintln(os.Stderr, "last words")
		syscall.Exit(7)
		return nil
	})
	return server
}

func stdioServer() mcp.Server {
	return mcp.Server{Command: os.Args[0], Env: map[string]string{"TEST_SERVER": "1", "GIVEN_TOKEN": "given"}}
}

func newHandler(t *testing.T) http.Handler {
	server := newServer(t.Context().Done())
	t.Cleanup(func() {
		for session := range server.Sessions() {
			session.Close()
		}
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}

func httpServer(t *testing.T) mcp.Server {
	handler := newHandler(t)
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "key" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})
	return mcp.Server{URL: url, Headers: map[string]string{"X-Key": "key"}}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

type client struct {
	*mcp.Servers
	t *testing.T
}

func connect(t *testing.T, config mcp.Config) client {
	t.Helper()
	servers, err := mcp.Connect(t.Context(), config, new(process.Runner))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(servers.Close)
	return client{servers, t}
}

func (c client) tool(name string) tools.Tool {
	c.t.Helper()
	for _, tool := range c.Tools() {
		if tool.Name == name {
			return tool
		}
	}
	c.t.Fatalf("no tool %s", name)
	return tools.Tool{}
}

func (c client) call(name, input string) (string, error) {
	output, err := c.tool(name).Run(c.t.Context(), &tools.Call{Input: json.RawMessage(input), Progress: io.Discard})
	return output.Text, err
}

func (c client) pid(server string) int {
	text, _ := c.call(server+"__pid", "{}")
	pid, err := strconv.Atoi(text)
	if err != nil {
		c.t.Fatal(err)
	}
	return pid
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestTools(t *testing.T) {
	t.Setenv("OTHER_TOKEN", "withheld")
	c := connect(t, mcp.Config{"stdio": stdioServer(), "http": httpServer(t)})

	names := map[string]bool{}
	for _, tool := range c.Tools() {
		names[tool.Name] = true
		if !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(tool.Name) || tool.ReadOnly != strings.HasSuffix(tool.Name, "__echo") {
			t.Errorf("got %s, read-only %v", tool.Name, tool.ReadOnly)
		}
	}
	if len(names) != 2*13 {
		t.Errorf("got %v", names)
	}
	if got, _ := c.call("stdio__env", "{}"); got != "given," {
		t.Errorf("the server's secrets are %q", got)
	}

	const input = `{"z":9007199254740993,"a":1.0}`
	for _, server := range []string{"stdio", "http"} {
		for tool, want := range map[string]string{"echo": input, "image": "look\n[image, image/png, 3 bytes, not shown]", "structured": `{"n":1}`} {
			if got, err := c.call(server+"__"+tool, input); got != want || err != nil {
				t.Errorf("%s %s: got %q, %v", server, tool, got, err)
			}
		}
		if _, err := c.call(server+"__fail", "{}"); err == nil || err.Error() != "no such row" {
			t.Errorf("%s: got %v", server, err)
		}

		ctx, cancel := context.WithCancel(t.Context())
		var live string
		_, err := c.tool(server+"__wait").Run(ctx, &tools.Call{Input: json.RawMessage("{}"), Progress: writerFunc(func(p []byte) { live = string(p); cancel() })})
		if !errors.Is(err, context.Canceled) || live != "1/2 half\n" {
			t.Errorf("%s: got %q, %v", server, live, err)
		}
	}
}

func TestFrozenServer(t *testing.T) {
	c := connect(t, mcp.Config{"s": stdioServer()})
	pid := c.pid("s")
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	large := fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", 1<<18))
	if _, err := c.tool("s__echo").Run(ctx, &tools.Call{Input: large, Progress: io.Discard}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	if c.Close(); syscall.Kill(pid, 0) == nil {
		t.Error("the server outlived Close")
	}
}

func TestServerThatDoesNotStart(t *testing.T) {
	var leaks atomic.Int32
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { leaks.Add(1) })
	redirect := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	hangUp := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for want, server := range map[string]mcp.Server{
		"cannot start no-such-program":           {Command: "no-such-program"},
		`exit code 3, after printing "bad flag"`: {Command: "sh", Args: []string{"-c", "echo bad flag >&2; exit 3"}},
		`it exited, after printing "usage"`:      {Command: "echo", Args: []string{"usage"}},
		"Unauthorized":                           {URL: httpServer(t).URL},
		"another host":                           {URL: redirect, Headers: map[string]string{"X-Key": "key"}},
		"EOF":                                    {URL: hangUp + "/hunter2?key=hunter2"},
	} {
		_, err := mcp.Connect(t.Context(), mcp.Config{"bad": server, "good": stdioServer()}, new(process.Runner))
		if err == nil || !strings.Contains(err.Error(), `"bad" did not start`) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if leaks.Load() > 0 {
		t.Error("a redirect to another host was followed")
	}
}

func TestSilentServer(t *testing.T) {
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	for _, server := range []mcp.Server{{Command: "sleep", Args: []string{"600"}}, {URL: silent}} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		_, err := mcp.Connect(ctx, mcp.Config{"s": server}, new(process.Runner))
		if cancel(); err == nil || !strings.Contains(err.Error(), "did not answer in time") {
			t.Errorf("got %v", err)
		}
	}
}

func TestServersStartSideBySide(t *testing.T) {
	config, dir := mcp.Config{}, t.TempDir()
	for name, other := range map[string]string{"a": "b", "b": "a"} {
		program, err := os.Executable()
		if err != nil {
			t.Fatal(err)
		}
		server := stdioServer()
		server.Command, server.Dir = "sh", dir
		server.Args = []string{"-c", `touch $1; until [ -e $2 ]; do sleep 0.01; done; exec "$0"`, program, name, other}
		config[name] = server
	}
	if c := connect(t, config); c.pid("a") == c.pid("b") {
		t.Error("there is one server")
	}
}

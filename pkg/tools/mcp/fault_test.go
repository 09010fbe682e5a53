//go:build unix

package mcp_test

import (
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/mcp"
)

// fails wants a call to fail with a text, and its server to be lost or not.
func (c client) fails(tool, input, want string, lost bool) {
	c.t.Helper()
	if _, err := c.call(tool, input); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, tools.ErrServerLost) != lost {
		c.t.Errorf("%s: got %.300v, want %q, lost: %v", tool, err, want, lost)
	}
}

func TestServerIsRestarted(t *testing.T) {
	c := connect(t, mcp.Config{"s": stdioServer()})
	pids := map[int]bool{c.pid("s"): true}
	for range 2 {
		c.fails("s__die", "{}", "exit code 7, after printing", false)
		pids[c.pid("s")] = true
	}
	if len(pids) != 3 {
		t.Errorf("the programs were %v", pids)
	}
	c.fails("s__die", "{}", "exit code 7", false)
	c.fails("s__die", "{}", "last words", true)
	c.pid("s") // a command that lives on, as serve does, may find it mended
}

func TestCallsThatDieTogetherCountOnce(t *testing.T) {
	c := connect(t, mcp.Config{"s": stdioServer()})
	pid := c.pid("s")
	var begun, ended sync.WaitGroup
	for range 4 {
		begun.Add(1)
		ended.Go(func() {
			call := &tools.Call{Input: []byte("{}"), Progress: writerFunc(func([]byte) { begun.Done() })}
			if _, err := c.tool("s__wait").Run(t.Context(), call); err == nil || errors.Is(err, tools.ErrServerLost) {
				t.Errorf("got %v", err)
			}
		})
	}
	begun.Wait()
	tooltest.Must(t, syscall.Kill(pid, syscall.SIGKILL))
	ended.Wait()

	pids := make([]int, 4)
	for i := range pids {
		ended.Go(func() { pids[i] = c.pid("s") })
	}
	if ended.Wait(); pids[0] == pid || pids[0] != pids[1] || pids[1] != pids[2] || pids[2] != pids[3] {
		t.Errorf("after %d came %v", pid, pids)
	}
}

func TestChangedServerIsNotRestarted(t *testing.T) {
	program, err := os.Executable()
	tooltest.Must(t, err)
	server := stdioServer()
	server.Command, server.Args = "sh", []string{"start.sh", program}
	server.Dir = tooltest.Tree{"start.sh": `exec "$1"`}.Create(t, t.TempDir())
	c := connect(t, mcp.Config{"s": server})
	tooltest.Tree{"start.sh": `touch ran; exec "$1"`}.Create(t, server.Dir)
	c.fails("s__die", "{}", "exit code 7", false)
	c.fails("s__echo", "{}", "start.sh has changed", true)
	if _, err := os.Stat(filepath.Join(server.Dir, "ran")); err == nil {
		t.Error("the changed script was run")
	}
}

func TestLargeResults(t *testing.T) {
	c := connect(t, mcp.Config{"s": stdioServer()})
	if got, err := c.call("s__flood", `{"mib":17}`); got != "whole" {
		t.Errorf("got %q, %v", got, err)
	}
	c.fails("s__flood", `{"mib":33}`, "32 MiB", false)
	c.pid("s")
}

func TestOneBadResponseFailsOneCall(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no", code) }
	}
	body := func(mediaType, text string, then func(io.Writer)) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", mediaType)
			_, _ = io.WriteString(w, text)
			_ = http.NewResponseController(w).Flush()
			then(w)
		}
	}
	cut := func(io.Writer) { panic(http.ErrAbortHandler) }
	endless := func(w io.Writer) {
		for block, err := []byte(strings.Repeat("x", 1<<20)), error(nil); err == nil; {
			_, err = w.Write(block)
		}
	}
	for _, test := range []struct {
		fault      http.HandlerFunc
		want       string
		twiceLoses bool
	}{
		{status(400), "HTTP 400", false},
		{status(413), "HTTP 413", false},
		{status(429), "HTTP 429", false},
		{status(401), "HTTP 401", true},
		{status(502), "HTTP 502", true},
		{body("text/html", "<p>Log in", func(io.Writer) {}), "Log in", true},
		{body("application/json", `{"jsonrpc":`, cut), "unexpected EOF", true},
		{body("text/event-stream", `data: {"jsonrpc":`, cut), "without response", true},
		{body("application/json", `"`, endless), "32 MiB", false},
		{body("text/event-stream", `data: "`, endless), "32 MiB", false},
	} {
		server := &scripted{faults: []http.HandlerFunc{test.fault}}
		c := server.connect(t)
		c.fails("s__do", "{}", test.want, false)
		if got, err := c.call("s__do", "{}"); got != "done" || server.sessions != 1 {
			t.Errorf("after %s: got %q, %v in session %d", test.want, got, err, server.sessions)
		}
		server.faults = []http.HandlerFunc{test.fault, test.fault}
		c.fails("s__do", "{}", test.want, false)
		c.fails("s__do", "{}", test.want, test.twiceLoses)
	}
}

func TestExpiredSessionIsReplaced(t *testing.T) {
	for code, text := range map[int]string{404: `{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"gone"}}`, 400: "No valid session ID"} {
		server := &scripted{faults: []http.HandlerFunc{func(w http.ResponseWriter, _ *http.Request) { http.Error(w, text, code) }}}
		if got, err := server.connect(t).call("s__do", "{}"); got != "done" || server.sessions != 2 || server.calls != 1 {
			t.Errorf("%d: got %q, %v after %d sessions and %d calls", code, got, err, server.sessions, server.calls)
		}
	}
}

//go:build live && unix

package mcp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/mcp"
	"agentctl/pkg/tools/process"
)

const serversVersion = "2026.8.31"

// install returns the program of one of the protocol's reference servers.
func install(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("AGENTCTL_LIVE_DIR")
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			t.Fatal(err)
		}
		dir = filepath.Join(cache, "agentctl-live")
	}
	dir, name = filepath.Join(dir, "mcp"), "@modelcontextprotocol/"+name
	installed := filepath.Join(dir, "node_modules", name)
	if manifest, _ := os.ReadFile(installed + "/package.json"); !strings.Contains(string(manifest), `"version": "`+serversVersion+`"`) {
		npm := exec.CommandContext(t.Context(), "npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--save-exact", name+"@"+serversVersion)
		if output, err := npm.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	return installed + "/dist/index.js"
}

// expect calls a tool through a Set, which checks the server's own schema too.
func (c client) expect(name, input string, code tools.Code, want string) (live string) {
	c.t.Helper()
	set, err := tools.NewSet(c.Tools(), tools.Policy{})
	if err != nil {
		c.t.Fatal(err)
	}
	var progress strings.Builder
	if got := set.Call(c.t.Context(), tools.Call{Name: name, Input: []byte(input), Progress: &progress}); got.Code != code || !strings.Contains(got.Text, want) {
		c.t.Errorf("%s: got %+v, want %q", name, got, want)
	}
	return progress.String()
}

func TestLiveFilesystem(t *testing.T) {
	dir := t.TempDir()
	c := connect(t, mcp.Config{"fs": {Command: "node", Args: []string{install(t, "server-filesystem"), dir}}})
	c.expect("fs__write_file", fmt.Sprintf(`{"path":%q,"content":"héllo"}`, dir+"/a"), "", "")
	c.expect("fs__read_text_file", fmt.Sprintf(`{"path":%q}`, dir+"/a"), "", "héllo")
	c.expect("fs__read_text_file", fmt.Sprintf(`{"path":%q}`, dir+"/absent"), tools.CodeFailed, "ENOENT")
	c.expect("fs__read_text_file", `{}`, tools.CodeInvalidInput, "path")
	if !c.tool("fs__read_text_file").ReadOnly || c.tool("fs__write_file").ReadOnly {
		t.Error("readOnlyHint was lost")
	}
}

func testEverything(t *testing.T, server mcp.Server) client {
	c := connect(t, mcp.Config{"all": server})
	c.expect("all__get-sum", `{"a":2,"b":3}`, "", "is 5")
	c.expect("all__get-tiny-image", `{}`, "", "[image, image/png, 4033 bytes]")
	c.expect("all__get-resource-links", `{"count":1}`, "", "[link to ")
	if live := c.expect("all__trigger-long-running-operation", `{"duration":1,"steps":2}`, "", "completed"); !strings.HasPrefix(live, "1/2\n") {
		t.Errorf("progress: %q", live)
	}
	return c
}

func TestLiveEverything(t *testing.T) {
	t.Setenv("OTHER_TOKEN", "withheld")
	c := testEverything(t, mcp.Server{Command: "node", Args: []string{install(t, "server-everything")}, Env: map[string]string{"mixedCase": "given"}})
	text, _ := c.call("all__get-env", "{}")
	var env map[string]string
	if err := json.Unmarshal([]byte(text), &env); err != nil || env["mixedCase"] != "given" || env["OTHER_TOKEN"] != "" {
		t.Errorf("got %q, %q, %v", env["mixedCase"], env["OTHER_TOKEN"], err)
	}
}

// onLoopback overrides the server's address, which it has no option for.
const onLoopback = `data:text/javascript,import net from "node:net"; const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () { return listen.call(this, 0, "127.0.0.1", () => console.log("port", this.address().port)) }`

func TestLiveEverythingOverHTTP(t *testing.T) {
	args := []string{"node", "--import", onLoopback, install(t, "server-everything"), "streamableHttp"}
	ctx, cancel := context.WithCancel(t.Context())
	output, stdout := io.Pipe()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		stdout.CloseWithError(new(process.Runner).Run(ctx, process.Command{Args: args, Stdout: stdout}))
	}()
	t.Cleanup(func() { cancel(); <-exited })

	for lines := bufio.NewScanner(output); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port "); ok {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			testEverything(t, mcp.Server{URL: "http://127.0.0.1:" + port + "/mcp"}).Close()
			return
		}
	}
	t.Fatal("the server did not listen")
}

//go:build live && unix

package main

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentctl/internal/providertest"
	"agentctl/pkg/tools/mcp"
)

func TestLivePythonMCP(t *testing.T) {
	script, err := filepath.Abs("../../testdata/mcp/server.py")
	check(t, err)
	for version, packages := range map[string][]string{
		"1.9.1": {"mcp==1.9.1", "pydantic==2.11.*"}, // it cannot import later ones
		"2.4.1": {"mcp==2.4.1"},
	} {
		python := installPython(t, "python-mcp-"+version, packages)
		t.Run(version+"/stdio", func(t *testing.T) {
			killInMidBatch(t, t.TempDir(), mcp.Server{Command: python, Args: []string{script}}, func() {})
		})
		t.Run(version+"/http", func(t *testing.T) {
			dir, port := t.TempDir(), freePort(t)
			address := "127.0.0.1:" + port
			start := func() {
				server := exec.CommandContext(t.Context(), python, script, port)
				server.Dir = dir
				check(t, server.Start())
				t.Cleanup(func() { _ = server.Wait() }) // it is killed
			}
			start()
			awaitListener(t, address)
			killInMidBatch(t, dir, mcp.Server{URL: "http://" + address + "/mcp"}, start)
		})
	}
}

// killInMidBatch kills a server between two tasks, and wants every call answered.
func killInMidBatch(t *testing.T, dir string, server mcp.Server, afterKill func()) {
	pids := func() []string {
		text, _ := os.ReadFile(filepath.Join(dir, "pids"))
		return strings.Fields(string(text))
	}
	provider := providertest.StartFunc(func(n int, _ providertest.Request) string {
		if n == 6 {
			if pid, _ := strconv.Atoi(strings.Join(slices.Compact(pids()), " ")); pid <= 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
				t.Errorf("cannot kill the server among %v", pids())
			}
			time.Sleep(time.Second) // so that no call is under way as it dies
			afterKill()
		}
		return []string{`call py__add {"a":9007199254740992,"b":1}`, "call py__dot {}", "say ok"}[n%3]
	})
	defer provider.Close()
	config, _ := json.Marshal(map[string]mcp.Config{"mcpServers": {"py": server}})
	check(t, os.WriteFile(filepath.Join(dir, "mcp.json"), config, 0o600))

	batch := newChild(t, provider.Env(), "batch", "-j1", "--stream", "--mcp-config=mcp.json")
	batch.Dir, batch.Stdin = dir, strings.NewReader("a\nb\nc\nd\n")
	check(t, batch.Run())
	if all := pids(); len(all) != 4 || len(slices.Compact(all)) != 2 {
		t.Errorf("the calls were answered by %v", pids())
	}
	requests := provider.Requests()
	for _, want := range []string{"Sums are exact.", `"content":"9007199254740993"`, "data:image/gif;base64,"} {
		if last := requests[len(requests)-1].Body; !strings.Contains(last, want) {
			t.Errorf("%s is not in %s", want, last)
		}
	}
}

func installPython(t *testing.T, name string, packages []string) (python string) {
	dir := filepath.Join(liveFolder(t), name)
	python = filepath.Join(dir, "bin", "python")
	base := filepath.Join(liveFolder(t), "python", "bin", "python3")
	for _, args := range [][]string{{base, "-m", "venv", dir}, append([]string{python, "-m", "pip", "install", "--quiet"}, packages...)} {
		if output, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	return python
}

func awaitListener(t *testing.T, address string) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("the server did not listen: %v", err)
		}
	}
}

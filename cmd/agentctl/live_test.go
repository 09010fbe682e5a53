//go:build live && unix

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentctl/pkg/agent"
)

// These tests run against the real servers and models of scripts/live-setup.sh.

func TestLiveOllama(t *testing.T) {
	url := startOllama(t)
	forEachWire(t, map[string][]string{
		"ollama":    {"--provider=ollama", "--base-url=" + url},
		"chat":      {"--provider=openai", "--base-url=" + url + "/v1"},
		"responses": {"--provider=openai", "--api=responses", "--base-url=" + url + "/v1"},
		"anthropic": {"--provider=anthropic", "--base-url=" + url},
	})
	local := func(args ...string) *child { return newChild(t, []string{"OLLAMA_HOST=" + url}, args...).start() }

	// With nothing named, an installed model is found.
	if start := local("run", "--stream", "--max-tokens=1", "Tell a story").finish(3); !strings.Contains(start, `"provider":"ollama"`) {
		t.Errorf("Ollama was not chosen: %s", start)
	}
	if out := local("run", "--format=json", "-m", "ollama/missing", "Hi").finish(1); !strings.Contains(out, "ollama pull") {
		t.Errorf("no advice in %s", out)
	}
	// Digits take a token each, so this passes our estimate and Ollama must not cut it.
	if out := local("run", "--format=json", "-m", "ollama/tiny", strings.Repeat("7", 9000)).finish(1); !strings.Contains(out, `"context_overflow"`) {
		t.Errorf("a prompt over the window gave %s", out)
	}
}

func TestLiveLlamaServer(t *testing.T) {
	url := startLlamaServer(t)
	forEachWire(t, map[string][]string{
		"chat":      {"--base-url=" + url + "/v1"},
		"responses": {"--api=responses", "--base-url=" + url + "/v1"},
		"anthropic": {"--api=anthropic", "--base-url=" + url},
	})
}

// The task names the old value, since a model this small calls both tools in one
// reply, and asks for words, or it would call them again. It is offered only the
// tools that it needs, which halves the wait.
func TestLiveReadAndEdit(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "settings.txt")
	check(t, os.WriteFile(file, []byte("port = 8317\n"), 0o600))
	stream := newChild(t, []string{"OLLAMA_HOST=" + startOllama(t)}, "run", "--model=ollama/tools", "--temperature=0", "--max-tokens=400",
		"--max-steps=4", "--stream", "--cot=false", "--tools=write", "-C", dir, "--until=grep -q 9000 settings.txt",
		"--deny=*_files", "--deny=write_file", "--deny=move_file", "--deny=delete_file", "--deny=give_up",
		`Read the file at the path "settings.txt". Then edit the file at the path "settings.txt": `+
			`replace the old text "8317" with the new text "9000". Explain each step.`).start().finish(0)
	edited, err := os.ReadFile(file)
	check(t, err)
	if string(edited) != "port = 9000\n" || !strings.Contains(stream, `"result":"port = 8317\n"`) {
		t.Errorf("the file holds %q after:\n%s", edited, stream)
	}
}

func forEachWire(t *testing.T, wires map[string][]string) {
	for wire, flags := range wires {
		for name, scenario := range map[string]func(*testing.T, liveModel){
			"calculator": liveCalculator, "signal": liveSignal, "schema": liveSchema, "session": liveSession,
		} {
			t.Run(wire+"/"+name, func(t *testing.T) {
				scenario(t, func(args ...string) *child {
					common := []string{"run", "--model=tools", "--temperature=0", "--max-tokens=400"}
					return newChild(t, nil, slices.Concat(common, flags, args)...).start()
				})
			})
		}
	}
}

// A liveModel starts `agentctl run` on a real model.
type liveModel func(args ...string) *child

func liveCalculator(t *testing.T, run liveModel) {
	var tokens int
	var results []string
	var result *agent.Result
	for line := range strings.Lines(run("--stream", "--tools=calculator", "Calculate (3 + 4) * 5 and explain each step").finish(0)) {
		event, err := agent.ParseEvent([]byte(line))
		check(t, err)
		switch e := event.(type) {
		case *agent.Token:
			tokens++
		case *agent.ToolEnd:
			results = append(results, e.Result)
		case *agent.Done:
			result = e.Result
		}
	}
	if !slices.Contains(results, "35") || !strings.Contains(result.Output.Text, "35") || tokens < 5 || result.Usage == nil {
		t.Errorf("the calculator gave %q; the answer %q came in %d tokens with usage %v", results, result.Output.Text, tokens, result.Usage)
	}
}

// The answer can only be cancelled half-way if its tokens come one by one.
func liveSignal(t *testing.T, run liveModel) {
	c := run("--stream", "Write a long story about a lighthouse keeper.")
	for range 3 {
		c.await(`"llm_token"`)
	}
	check(t, c.Process.Signal(syscall.SIGINT))
	if stream := c.finish(130); strings.Contains(stream, `"stopReason":"end"`) {
		t.Errorf("the answer had ended: %s", stream)
	}
}

func liveSchema(t *testing.T, run liveModel) {
	const schema = `{"type":"object","properties":{"capital":{"type":"string"}},"required":["capital"],"additionalProperties":false}`
	var answer struct{ Capital string }
	check(t, json.Unmarshal([]byte(run("--schema", schema, "What is the capital of France?").finish(0)), &answer))
	if answer.Capital != "Paris" {
		t.Errorf("the capital is %q", answer.Capital)
	}
}

func liveSession(t *testing.T, run liveModel) {
	session := "--session=" + filepath.Join(t.TempDir(), "chat")
	run(session, "The code word is walrus. Reply with OK.").finish(0)
	if answer := run(session, "What is the code word?").finish(0); !strings.Contains(strings.ToLower(answer), "walrus") {
		t.Errorf("the second turn gave %q", answer)
	}
}

func liveFolder(t *testing.T) string {
	home, err := os.UserHomeDir()
	check(t, err)
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	return cmp.Or(os.Getenv("AGENTCTL_LIVE_DIR"), filepath.Join(cache, "agentctl-live"))
}

func startForTest(t *testing.T, server *exec.Cmd) {
	if err := server.Start(); err != nil {
		t.Fatalf("%v; run scripts/live-setup.sh", err)
	}
	t.Cleanup(func() {
		check(t, server.Process.Signal(syscall.SIGTERM)) // so that Ollama stops its runners
		_ = server.Wait()
	})
}

func startOllama(t *testing.T) (url string) {
	folder := liveFolder(t)
	server := exec.Command(filepath.Join(folder, "ollama/bin/ollama"), "serve")
	server.Env = []string{"HOME=" + folder, "OLLAMA_NO_CLOUD=1", "OLLAMA_MODELS=" + filepath.Join(folder, "store"), "OLLAMA_HOST=127.0.0.1:0"}
	log, err := server.StderrPipe()
	check(t, err)
	startForTest(t, server)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := regexp.MustCompile(`Listening on ([\d.:]+)`).FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return "http://" + match[1]
		}
	}
	t.Fatal("Ollama did not start")
	return ""
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func startLlamaServer(t *testing.T) (url string) {
	folder, port := liveFolder(t), freePort(t)
	startForTest(t, exec.Command(filepath.Join(folder, "llama.cpp/bin/llama-server"),
		"-m", filepath.Join(folder, "tools.gguf"), "--chat-template-file", filepath.Join(folder, "chat.jinja"),
		"--host", "127.0.0.1", "--port", port, "-c", "4096", "-np", "1"))
	url = "http://127.0.0.1:" + port
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if health, err := http.Get(url + "/health"); err == nil {
			if health.Body.Close(); health.StatusCode == http.StatusOK {
				return url
			}
		}
	}
	t.Fatal("llama-server did not start")
	return ""
}

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"agentctl/internal/providertest"
	"agentctl/pkg/agent/eventtest"
)

// TestMain puts this binary on PATH as agentctl, so the race detector watches it too.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"agentctl": main}) }

// isolation is the environment of every agentctl under test. The address of
// Ollama is one that cannot be dialled, so that no test finds a real one.
var isolation = []string{
	"GORACE=atexit_sleep_ms=0",
	"OLLAMA_HOST=127.0.0.1:0",
	// Without this, a program built with -cover warns on stderr as it exits, and hangs if that is a full pipe.
	"GOCOVERDIR=" + os.Getenv("GOCOVERDIR"),
}

func TestScripts(t *testing.T) { runScripts(t, "script") }

// runScripts runs those in a folder of testdata.
func runScripts(t *testing.T, folder string, variables ...string) {
	project, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join(project, "testdata", folder),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(append(env.Vars, isolation...), "PROJECT="+project, "XDG_STATE_HOME="+filepath.Join(env.WorkDir, ".state"), "XDG_CONFIG_HOME="+filepath.Join(env.WorkDir, "config"))
			env.Vars = append(env.Vars, variables...)
			env.Values[serverKey{}] = new(*providertest.Server)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"provider": startProvider, "request": showRequest, "requests": countRequests,
			"collector": startCollector, "exits": exits, "unescape": unescape,
			"readme": runReadme, "shown": checkShown,
		},
	})
}

type serverKey struct{}

func currentServer(ts *testscript.TestScript) **providertest.Server {
	return ts.Value(serverKey{}).(**providertest.Server)
}

// `provider REPLY...` starts a scripted provider at $URL, and makes it the model.
func startProvider(ts *testscript.TestScript, _ bool, replies []string) {
	server := providertest.Start(strings.Join(replies, "\n"))
	ts.Defer(server.Close)
	*currentServer(ts) = server
	ts.Setenv("URL", server.URL+"/v1")
	for _, variable := range server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
}

// `request N` puts the body of the nth request, from 1, on stdout and its headers on stderr.
func showRequest(ts *testscript.TestScript, _ bool, args []string) {
	requests := (*currentServer(ts)).Requests()
	n, _ := strconv.Atoi(args[0])
	if n < 1 || n > len(requests) {
		ts.Fatalf("the provider got %d requests", len(requests))
	}
	fmt.Fprintln(ts.Stdout(), requests[n-1].Body)
	ts.Check(requests[n-1].Header.Write(ts.Stderr()))
}

// `requests N` checks how many requests the provider got.
func countRequests(ts *testscript.TestScript, _ bool, args []string) {
	if got := strconv.Itoa(len((*currentServer(ts)).Requests())); got != args[0] {
		ts.Fatalf("the provider got %s requests", got)
	}
}

// `exits CODE COMMAND...` is exec with an exact exit code. It also holds any
// events on stdout to their schema and grammar.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d", code)
	}
	if stdout := ts.ReadFile("stdout"); strings.HasPrefix(stdout, `{"type":`) {
		ts.Check(eventtest.Check([]byte(stdout)))
	}
}

// `unescape FILE TEXT` writes the bytes that TEXT, a Go string without quotes, stands for.
func unescape(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}

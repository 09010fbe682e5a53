//go:build unix

// Package actiontest_test runs the steps of action.yml as GitHub's runner would.
package actiontest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"agentctl/pkg/agent/eventtest"
)

// noOllama is an address that cannot be dialled, so that no test finds a real one.
const noOllama = "OLLAMA_HOST=127.0.0.1:0"

type values = map[string]string

type manifest struct {
	Inputs  map[string]struct{ Default string }
	Outputs map[string]struct{ Value string }
	Runs    struct {
		Steps []struct {
			ID, Run string
			Env     values
		}
	}
}

// A job is the state that a runner keeps for one use of the action.
type job struct {
	*testing.T
	manifest
	root, temp string
	context    values // by name in an expression, such as "inputs.task"
	log        strings.Builder
}

func newJob(t *testing.T, inputs values) *job {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	j := &job{T: t, root: root, temp: t.TempDir(), context: values{}}
	if err := yaml.Unmarshal([]byte(j.read(filepath.Join(root, "action.yml"))), &j.manifest); err != nil {
		t.Fatal(err)
	}
	for name, input := range j.Inputs {
		j.context["inputs."+name] = input.Default
	}
	for name, value := range inputs {
		if _, declared := j.Inputs[name]; !declared {
			t.Fatalf("action.yml has no input %s", name)
		}
		j.context["inputs."+name] = value
	}
	return j
}

func (j *job) read(path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		j.Fatal(err)
	}
	return string(text)
}

func (j *job) evaluate(expression string) string {
	for name := range strings.SplitSeq(strings.Trim(expression, "${} "), " || ") {
		if value := j.context[name]; value != "" {
			return value
		}
	}
	return ""
}

// start starts a step, and returns its process and a wait for its exit code.
func (j *job) start(id string, env ...string) (*os.Process, func() int) {
	outputs := filepath.Join(j.temp, id+".outputs")
	var cmd *exec.Cmd
	for _, step := range j.Runs.Steps {
		if strings.Contains(step.Run, "${{") {
			j.Fatalf("an expression is pasted into the script of step %s", step.ID)
		}
		if step.ID == id {
			cmd = exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
			for name, expression := range step.Env {
				env = append(env, name+"="+j.evaluate(expression))
			}
		}
	}
	env = append(env, "PATH="+os.Getenv("PATH"), "RUNNER_TEMP="+j.temp, "GITHUB_ACTION_PATH="+j.root, "GITHUB_OUTPUT="+outputs,
		"GITHUB_PATH="+filepath.Join(j.temp, "path"), "GITHUB_ENV="+filepath.Join(j.temp, "env"),
		"GITHUB_STEP_SUMMARY="+filepath.Join(j.temp, "summary"))
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = env, filepath.Join(j.temp, j.context["inputs.working-directory"]), &j.log, &j.log
	if err := cmd.Start(); err != nil {
		j.Fatal(err)
	}
	return cmd.Process, func() int {
		_ = cmd.Wait() // the exit code tells
		j.Log(j.log.String())
		j.collect(id, strings.Split(strings.TrimSuffix(j.read(outputs), "\n"), "\n"))
		return cmd.ProcessState.ExitCode()
	}
}

// collect reads NAME=VALUE and NAME<<DELIMITER.
func (j *job) collect(id string, lines []string) {
	for len(lines) > 0 {
		name, value, simple := strings.Cut(lines[0], "=")
		end := 0
		if !simple {
			var delimiter string
			name, delimiter, _ = strings.Cut(lines[0], "<<")
			if end = slices.Index(lines, delimiter); end < 1 {
				j.Fatalf("malformed output %q", lines[0])
			}
			value = strings.Join(lines[1:end], "\n")
		}
		j.context["steps."+id+".outputs."+name], lines = value, lines[end+1:]
	}
}

func (j *job) run(env ...string) int {
	_, wait := j.start("run", append(env, "HOME="+j.temp, noOllama)...)
	return wait()
}

func (j *job) output(name string) string { return j.evaluate(j.Outputs[name].Value) }

func (j *job) expect(wantCode, code int, want values) {
	j.Helper()
	got := values{}
	for name := range want {
		got[name] = j.output(name)
	}
	if diff := cmp.Diff(want, got); diff != "" || code != wantCode {
		j.Errorf("exit code %d, want %d\n%s", code, wantCode, diff)
	}
}

// reply answers a chat completion with text, for 1,000 tokens in and 500 out.
func reply(text, finish string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		content, _ := json.Marshal(text)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s},"finish_reason":%q}],`+
			`"usage":{"prompt_tokens":1000,"completion_tokens":500}}`+"\n\ndata: [DONE]\n\n", content, finish)
	}
}

func TestAction(t *testing.T) {
	// Only children read these. Listing them ties go test's cache to them.
	for _, folder := range []string{"cmd", "internal", "pkg", "scripts"} {
		if err := filepath.WalkDir("../../"+folder, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}

	builder := newJob(t, nil)
	builder.context["steps.job-go.outputs.root"] = "/opt/go"
	builder.context["steps.job-go.outputs.toolchain"] = "auto"
	_, wait := builder.start("build", append(os.Environ(), "GOOS=plan9")...)
	if code := wait(); code != 0 {
		t.Fatalf("the build exited with %d", code)
	}
	if later := builder.read(filepath.Join(builder.temp, "path")) + builder.read(filepath.Join(builder.temp, "env")); later != "/opt/go/bin\nGOTOOLCHAIN=auto\n" {
		t.Errorf("later steps get %q, not the job's Go", later)
	}

	if !strings.Contains(builder.log.String(), "::remove-matcher owner=go::\n") {
		t.Error("setup-go's problem matcher stays")
	}
	if version := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(builder.read("../../go.mod"))[1]; !strings.Contains(builder.read("../../action.yml"), "go-version: "+version+".x") {
		t.Errorf("the action does not build with the newest Go %s", version)
	}

	use := func(t *testing.T, provider http.HandlerFunc, inputs values) *job {
		t.Parallel()
		server := httptest.NewServer(provider)
		t.Cleanup(server.Close)
		all := values{"task": "hello", "model": "openai/scripted"}
		maps.Copy(all, inputs)
		all["args"] = "--base-url=" + server.URL + "\r\n\n  --price\n2,4\n" + all["args"]
		j := newJob(t, all)
		j.context["steps.build.outputs.binary"] = builder.context["steps.build.outputs.binary"]
		return j
	}
	t.Run("writing", func(t *testing.T) { testWriting(t, use) })

	t.Run("the output has a secret back, and the events do not", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "app.yml")
		if err := os.WriteFile(file, []byte("password: x7Kq92mZp4\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		j := use(t, reply("[secret:password:1]", "stop"), values{"files": file})
		j.expect(0, j.run(), values{"output": "x7Kq92mZp4"})
		if strings.Contains(j.read(j.output("events")), "x7Kq92mZp4") {
			t.Error("the events hold the password")
		}
	})

	t.Run("any text goes in and comes out", func(t *testing.T) {
		const task = "--help $(touch ran) `touch ran` \"'; touch ran\n*"
		const answer = "-n 100% \\n\nEOF\nstatus=failed\r\n::add-mask::x\n##[error]x \"cost\":9 $(touch ran) 日本"
		requests := make(chan string, 1)
		j := use(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			requests <- string(body)
			reply(answer, "stop")(w, r)
		}, values{
			"task": task, "system": "be brief", "files": "my notes.txt\n", "tools": "calculator", "config": "settings.yaml",
			"until": `test -z "$INPUT_ARGS"`, "max-steps": "1", "max-cost": "1", "timeout": "5m",
		})
		for name, text := range (values{"my notes.txt": "attached", "settings.yaml": "temperature: 0.25"}) {
			if err := os.WriteFile(filepath.Join(j.temp, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if j.expect(0, j.run(), values{"status": "completed", "cost": "0.004", "output": answer, "changed": "false", "patch": ""}); t.Failed() {
			return
		}

		request := <-requests
		for _, want := range []string{"--help $(touch ran) `touch ran` \\\"'; touch ran\\n*", "be brief", "attached", "calculator", "0.25"} {
			if !strings.Contains(request, want) {
				t.Errorf("%q is not in the request %s", want, request)
			}
		}
		if _, err := os.Stat(filepath.Join(j.temp, "ran")); err == nil {
			t.Error("a text was run as a command")
		}
		commands := regexp.MustCompile(`(?m)^\s*::.*|##\[`).FindAllString(j.log.String(), -1)
		if !slices.Equal(commands, []string{"::group::step 1", "::endgroup::"}) {
			t.Errorf("the log has the commands %q", commands)
		}
		if summary := j.read(filepath.Join(j.temp, "summary")); !strings.Contains(summary, "日本") {
			t.Errorf("the summary lacks the answer: %q", summary)
		}
		if err := eventtest.Check([]byte(j.read(j.output("events")))); err != nil {
			t.Error(err)
		}
	})

	for kind, answer := range (values{
		"object": `{"id":9007199254740993,"note":"é","cost":7}`,
		"string": `"two\nlines,\"error\":null,\"cost\":7,"`,
	}) {
		t.Run("a JSON "+kind+" stays exact", func(t *testing.T) {
			j := use(t, reply(answer, "stop"), values{"schema": `{"type": "` + kind + `"}`})
			j.expect(0, j.run(), values{"status": "completed", "cost": "0.004", "output": answer})
		})
	}

	t.Run("files are no task", func(t *testing.T) {
		j := use(t, reply("unused", "stop"), values{"task": " \n", "files": filepath.Join(builder.root, "action.yml")})
		j.expect(2, j.run(), values{"status": "failed", "output": ""})
	})

	t.Run("half an answer fails the step", func(t *testing.T) {
		j := use(t, reply("half", "length"), nil)
		j.expect(3, j.run(), values{"status": "truncated", "cost": "0.004", "output": ""})
		if !strings.Contains(j.log.String(), "\n::error title=agentctl::the reply was cut off") {
			t.Error("no annotation")
		}
	})

	t.Run("a bad flag fails the step", func(t *testing.T) {
		j := use(t, reply("unused", "stop"), values{"args": "--no-such-flag"})
		j.expect(2, j.run(), values{"status": "failed", "cost": "", "output": ""})
	})

	t.Run("the named binary is the one that runs", func(t *testing.T) {
		j := use(t, reply("unused", "stop"), values{"binary": "false"})
		j.expect(1, j.run(), values{"status": "failed"})
	})

	t.Run("cancelling the job ends the run", func(t *testing.T) {
		shell := make(chan *os.Process, 1)
		j := use(t, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			_ = (<-shell).Signal(syscall.SIGINT)
			<-r.Context().Done()
		}, values{"timeout": "1m"})
		process, wait := j.start("run", "HOME="+j.temp, noOllama)
		shell <- process
		j.expect(130, wait(), values{"status": "cancelled", "cost": "", "output": ""})
	})
}

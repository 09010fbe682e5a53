//go:build unix

package process_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"agentctl/pkg/tools/process"
)

// sh runs line and returns its combined output.
func sh(t *testing.T, runner *process.Runner, line string) (string, error) {
	t.Helper()
	var output strings.Builder
	err := runner.Run(t.Context(), process.Command{Args: process.ShellArgs(line), Stdout: &output, Combined: true})
	return output.String(), err
}

func mustSh(t *testing.T, runner *process.Runner, line string) string {
	t.Helper()
	output, err := sh(t, runner, line)
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return output
}

func write(t testing.TB, path, content string, mode os.FileMode) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
		t.Fatal(err)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestStreams(t *testing.T) {
	var stdout, stderr strings.Builder
	err := new(process.Runner).Run(t.Context(), process.Command{
		Args:  process.ShellArgs("cat; echo out >/dev/stdout; echo err >&2"),
		Stdin: strings.NewReader("in\n"), Stdout: &stdout, Stderr: &stderr,
	})
	if err != nil || stdout.String() != "in\nout\n" || stderr.String() != "err\n" {
		t.Errorf("got %q, %q, %v", &stdout, &stderr, err)
	}
}

func TestInputOfAnyLengthArrivesWhole(t *testing.T) {
	for _, length := range []int{0, 511, 512, 513, 1 << 20} {
		input := strings.Repeat("x", length)
		var stdout strings.Builder
		err := new(process.Runner).Run(t.Context(), process.Command{Args: []string{"cat"}, Stdin: strings.NewReader(input), Stdout: &stdout})
		if err != nil || stdout.String() != input {
			t.Errorf("got %d of %d bytes, %v", stdout.Len(), length, err)
		}
	}
}

func TestExitCodes(t *testing.T) {
	for line, want := range map[string]int{"exit 3": 3, "kill -9 $$": 137, "no-such-program": 127} {
		_, err := sh(t, new(process.Runner), line)
		if exit, ok := errors.AsType[*process.ExitError](err); !ok || exit.Code != want {
			t.Errorf("%s: got %v, want code %d", line, err, want)
		}
	}
}

func TestMissingProgram(t *testing.T) {
	for _, args := range [][]string{{"no-such-program"}, {"./no-such-program"}} {
		err := new(process.Runner).Run(t.Context(), process.Command{Args: args, Stdout: io.Discard})
		if err == nil || !strings.Contains(err.Error(), "cannot start "+args[0]) {
			t.Errorf("got %v", err)
		}
	}
}

func TestUnreadInputDoesNotHoldTheCall(t *testing.T) {
	err := new(process.Runner).Run(t.Context(), process.Command{
		Args:  process.ShellArgs("exec 3<&0; sleep 600 <&3 &"),
		Stdin: strings.NewReader(strings.Repeat("x", 1<<20)), Stdout: io.Discard,
	})
	if err != nil {
		t.Error(err)
	}
}

func TestSlowWriterLosesNothing(t *testing.T) {
	total := 0
	slow := writerFunc(func(p []byte) (int, error) {
		if total == 0 {
			time.Sleep(400 * time.Millisecond) // the child ends meanwhile
		}
		total += len(p)
		return len(p), nil
	})
	err := new(process.Runner).Run(t.Context(), process.Command{Args: process.ShellArgs("printf x; head -c 50000 /dev/zero"), Stdout: slow})
	if err != nil || total != 50001 {
		t.Errorf("got %d bytes, %v", total, err)
	}
}

func TestFailingWriterEndsTheChild(t *testing.T) {
	full := errors.New("full")
	err := new(process.Runner).Run(t.Context(), process.Command{
		Args: []string{"yes"}, Stdout: writerFunc(func([]byte) (int, error) { return 0, full }),
	})
	if !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
}

func TestOutputIsNotHeld(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := new(process.Runner).Run(t.Context(), process.Command{Args: process.ShellArgs("head -c 50000000 /dev/zero"), Stdout: io.Discard})
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || allocated > 5<<20 {
		t.Errorf("allocated %d bytes, %v", allocated, err)
	}
}

func TestCancelEndsAChildThatIgnoresIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := new(process.Runner).Run(ctx, process.Command{
		Args:   process.ShellArgs("trap '' TERM; echo ready; sleep 600"),
		Stdout: writerFunc(func(p []byte) (int, error) { cancel(); return len(p), nil }),
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSecretsAreWithheld(t *testing.T) {
	withheld := map[string]string{
		"OPENAI_API_KEY": "plain-value-of-a-key", "github_token": "x", "PGPASSWORD": "x", "MYSQL_PWD": "x", "DB_PASS": "x",
		"npm_config__authToken": "x", "SSH_AUTH_SOCK": "x", "AGENTCTL_MODEL": "shared-setting", "SENTRY_DSN": "x", "KEY2": "x",
		"GATEWAY": "named-by-the-caller", "DATABASE_URL": "postgres://app:hunter2@db/app",
		"COPY": "plain-value-of-a-key", "QUOTED": "key is named-by-the-caller!", "CERT": "-----BEGIN RSA PRIVATE KEY-----",
		"INNOCENT": "ghp_" + strings.Repeat("a1", 18), "GIT_CONFIG_VALUE_0": "AUTHORIZATION: basic eA==", "GIT_CONFIG_COUNT": "1",
		"SSHPASS": "hunter22", "SHORT_COPY": "hunter22", "PGPASS": "x", "POSTGRES_PASSWORD": "postgres",
	}
	passed := map[string]string{
		"GOPRIVATE": "example.com", "GIT_AUTHOR_NAME": "A", "TOKENIZERS_PARALLELISM": "false", "KEYBOARD": "us",
		"REMOTE": "ssh://git@example.com/a", "PACKAGE": "https://example.com:8080/@scope/a", "SAME_SETTING": "shared-setting",
		"NPM_TOKEN": "passed by the runner", "DEPLOY_KEY": "passed by the command",
		"PGHOST": "postgres", "PROXY_BYPASS": "a", "COMPASS_DIR": "a", "GIT_ASKPASS": "true",
	}
	for _, variables := range []map[string]string{withheld, passed} {
		for name, value := range variables {
			t.Setenv(name, value)
		}
	}
	runner := &process.Runner{PassEnv: []string{"NPM_TOKEN"}, Secrets: []string{"GATEWAY"}}
	environment := func(c process.Command) string {
		var output strings.Builder
		c.Args, c.Stdout = []string{"env"}, &output
		if err := runner.Run(t.Context(), c); err != nil {
			t.Fatal(err)
		}
		return "\n" + output.String()
	}
	full, filtered := environment(process.Command{FullEnv: true}), environment(process.Command{PassEnv: []string{"DEPLOY_KEY"}})
	for name := range withheld {
		if strings.Contains(filtered, "\n"+name+"=") || !strings.Contains(full, "\n"+name+"=") {
			t.Errorf("%s must be passed with FullEnv alone", name)
		}
	}
	for name, value := range passed {
		if !strings.Contains(filtered, "\n"+name+"="+value+"\n") {
			t.Errorf("%s was withheld", name)
		}
	}
	if strings.Contains(environment(process.Command{}), "DEPLOY_KEY") {
		t.Error("one command's PassEnv reached another")
	}
}

func BenchmarkRun(b *testing.B) {
	script := filepath.Join(b.TempDir(), "noop")
	write(b, script, "#!/bin/sh\necho ok\n", 0o755)
	runner := new(process.Runner)
	command := process.Command{Args: []string{script}, Stdout: io.Discard, Stderr: io.Discard, Pins: runner.Pin([]string{script})}
	for b.Loop() {
		command.Stdin = strings.NewReader("{}\n")
		if err := runner.Run(b.Context(), command); err != nil {
			b.Fatal(err)
		}
	}
}

//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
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
	"agentctl/pkg/agent/eventtest"
)

// These tests need to act while agentctl runs, which a script cannot.

// A child is a running agentctl.
type child struct {
	*exec.Cmd
	t      *testing.T
	pipe   *os.File
	stdout *bufio.Reader
	stderr bytes.Buffer
	seen   []byte
}

func scripted(t *testing.T, replies ...string) []string {
	server := providertest.Start(strings.Join(replies, "\n"))
	t.Cleanup(server.Close)
	return server.Env()
}

func newChild(t *testing.T, env []string, args ...string) *child {
	c := &child{Cmd: exec.CommandContext(t.Context(), "agentctl", args...), t: t}
	c.Dir, c.Stderr = t.TempDir(), &c.stderr
	c.Env = slices.Concat([]string{"PATH=" + os.Getenv("PATH"), "XDG_STATE_HOME=" + t.TempDir()}, isolation, env)
	return c
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *child) start() *child {
	c.t.Helper()
	read, write, err := os.Pipe()
	check(c.t, err)
	defer write.Close()
	c.t.Cleanup(func() { read.Close() })
	c.Stdout, c.pipe, c.stdout = write, read, bufio.NewReader(read)
	check(c.t, c.Start())
	return c
}

// await reads stdout up to the first line that has text in it.
func (c *child) await(text string) string {
	c.t.Helper()
	for {
		line, err := c.stdout.ReadString('\n')
		if c.seen = append(c.seen, line...); strings.Contains(line, text) {
			return line
		}
		if err != nil {
			c.t.Fatalf("no %q in:\n%s", text, c.seen)
		}
	}
}

func (c *child) wantExit(code int) {
	c.t.Helper()
	if err := c.Wait(); c.ProcessState.ExitCode() != code {
		c.t.Fatalf("got %v, want exit code %d; stderr: %s", err, code, &c.stderr)
	}
}

// finish reads the rest of stdout, and returns all of it.
func (c *child) finish(code int) string {
	c.t.Helper()
	rest, err := io.ReadAll(c.stdout)
	check(c.t, err)
	c.seen = append(c.seen, rest...)
	c.wantExit(code)
	if bytes.HasPrefix(c.seen, []byte(`{"type":`)) {
		check(c.t, eventtest.Check(c.seen))
	}
	return string(c.seen)
}

// startLongTool returns once a tool is running with a child in the background.
func startLongTool(t *testing.T) (c *child, wantToolGone func()) {
	pidFile := filepath.Join(t.TempDir(), "pid")
	env := scripted(t, `call shell {"command":"sleep 600 & echo $! >`+pidFile+`; echo started; wait"}`)
	c = newChild(t, env, "run", "--stream", "--tools=shell", "--sandbox=off", "task").start()
	c.await(`"tool_output"`)
	text, err := os.ReadFile(pidFile)
	check(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	check(t, err)
	return c, func() {
		if syscall.Kill(pid, 0) == nil {
			t.Error("the tool's child outlived the run")
		}
	}
}

func TestSignals(t *testing.T) {
	for signal, code := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		t.Run(signal.String()+" in an answer", func(t *testing.T) {
			c := newChild(t, scripted(t, "hang half"), "run", "--stream", "task").start()
			c.await(`"half"`) // so a token is not held back for the next
			check(t, c.Process.Signal(signal))
			stream := c.finish(code)

			render := newChild(t, nil, "render")
			render.Stdin = strings.NewReader(stream)
			render.start().finish(code)
		})
		t.Run(signal.String()+" in a tool", func(t *testing.T) {
			c, wantToolGone := startLongTool(t)
			check(t, c.Process.Signal(signal))
			c.finish(code)
			wantToolGone()
		})
	}
}

func TestClosedStdout(t *testing.T) {
	leave := func(c *child) {
		check(c.t, c.pipe.Close())
		if c.wantExit(141); c.stderr.Len() > 0 {
			c.t.Errorf("stderr = %q, want silence", &c.stderr)
		}
	}
	for _, reply := range []string{"flood 1000000", "hang half"} {
		t.Run(reply, func(t *testing.T) {
			c := newChild(t, scripted(t, reply), "run", "--stream", "task").start()
			c.await(`"llm_token"`)
			leave(c)
		})
	}
	t.Run("in a tool", func(t *testing.T) {
		c, wantToolGone := startLongTool(t)
		leave(c)
		wantToolGone()
	})
}

func TestSlowReaderIsNoFault(t *testing.T) {
	t.Parallel()
	c := newChild(t, scripted(t, "flood 5000"), "run", "--stream", "--idle-timeout=2s", "--retries=0", "task").start()
	c.await(`"llm_token"`)
	time.Sleep(3 * time.Second)
	if tokens := strings.Count(c.finish(0), `"llm_token"`); tokens != 5000 {
		t.Errorf("got %d tokens", tokens)
	}
}

func TestBlockedReaderCannotHoldTheRun(t *testing.T) {
	t.Parallel()
	env := scripted(t, "flood 1000000")
	c := newChild(t, env, "run", "--stream", "task").start()
	c.await(`"llm_token"`)
	check(t, c.Process.Signal(syscall.SIGTERM))
	c.wantExit(143)

	newChild(t, env, "run", "--stream", "--timeout=1s", "task").start().wantExit(124)
}

func TestSlowStdin(t *testing.T) {
	t.Parallel()
	server := providertest.Start("say ok")
	defer server.Close()
	notices, stderr, err := os.Pipe()
	check(t, err)
	defer notices.Close()
	defer stderr.Close()

	c := newChild(t, server.Env(), "run", "task")
	c.Stderr = stderr
	stdin, err := c.StdinPipe()
	check(t, err)
	c.start()
	if notice, _ := bufio.NewReader(notices).ReadString('\n'); !strings.Contains(notice, "-n") {
		t.Errorf("the notice is %q", notice)
	}
	fmt.Fprint(stdin, "late input")
	check(t, stdin.Close())
	c.finish(0)
	if body := server.Requests()[0].Body; !strings.Contains(body, "late input") {
		t.Errorf("the input is not in %s", body)
	}

	c = newChild(t, server.Env(), "run", "--stream", "--timeout=200ms", "task")
	_, err = c.StdinPipe()
	check(t, err)
	c.start().finish(124)
}

// A run of several steps is killed at seeded moments, and resumed each time.
func TestKillAndResume(t *testing.T) {
	const kills, steps, lanes = 200, 6, 4
	for lane := range lanes {
		t.Run(fmt.Sprint("seed ", lane), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(lane), 0))
			for left := kills / lanes; left > 0; {
				left -= killUntilDone(t, random, steps, left)
			}
		})
	}
}

func killUntilDone(t *testing.T, random *rand.Rand, steps, maxKills int) (kills int) {
	folder := t.TempDir()
	journal, effects := filepath.Join(folder, "journal"), filepath.Join(folder, "effects")
	read := func(path string) string {
		data, _ := os.ReadFile(path) // missing is empty
		return string(data)
	}
	server := providertest.StartFunc(func(_ int, request providertest.Request) string {
		if step := strings.Count(request.Body, `"role":"tool"`); step < steps {
			return fmt.Sprintf(`call shell {"command":"echo %d >>%s"}`, step, effects)
		}
		return "say done"
	})
	defer server.Close()

	for {
		args := []string{"run", "--stream", "--session", journal, "--tools=shell", "--sandbox=off"}
		before := read(journal)
		if before = before[:strings.LastIndex(before, "\n")+1]; !strings.Contains(before, `"type":"task"`) {
			args = append(args, "task")
		}
		c := newChild(t, server.Env(), args...).start()
		if kills < maxKills {
			for range 1 + random.IntN(20) {
				_, _ = c.stdout.ReadString('\n') // the run may end first
			}
			time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
			check(t, c.Process.Kill())
		}
		err := c.Wait()
		if !strings.HasPrefix(read(journal), before) {
			t.Fatalf("records were lost from:\n%s", before)
		}
		if err == nil {
			break
		} else if c.ProcessState.Exited() {
			t.Fatalf("%v: %s", err, &c.stderr)
		}
		kills++
	}

	ran := strings.Fields(read(effects))
	if slices.Sort(ran); len(slices.Compact(slices.Clone(ran))) != len(ran) {
		t.Errorf("a call ran twice: %v", ran)
	}
	if unknown := strings.Count(read(journal), "outcome unknown"); len(ran)+unknown < steps {
		t.Errorf("only %v ran, with %d outcomes unknown", ran, unknown)
	}
	if replies := strings.Count(read(journal), `"type":"reply"`); replies != steps+1 {
		t.Errorf("%d replies were stored for %d steps", replies, steps+1)
	}
	return kills
}

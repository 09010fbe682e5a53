//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"agentctl/internal/providertest"
	"agentctl/pkg/agent"
)

func wantSame[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func eachSeed(t *testing.T, count uint64, test func(*testing.T, *checkout, string)) {
	t.Run("seed", func(t *testing.T) {
		for seed := range count {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				test(t, newCheckout(t, seed), []string{"live", "on-success"}[seed/uint64(len(layouts))%2])
			})
		}
	})
}

func TestUndoAndPatch(t *testing.T) { eachSeed(t, 12, undoAndPatch) }

// Seed 41 removes the repository of a submodule, and 164 makes an empty folder beside an ignored file.
func TestUndoAndPatchOnRareSeeds(t *testing.T) {
	undoAndPatch(t, newCheckout(t, 41), "live")
	undoAndPatch(t, newCheckout(t, 164), "on-success")
}

// undoAndPatch holds that undo gives back the same bytes and git state, and that the patch leads from those to the new ones.
func undoAndPatch(t *testing.T, c *checkout, apply string) {
	// In a subfolder, git's commands reach files outside the workspace.
	script := c.edits(15, c.layout != "subfolder")
	if c.layout == "subfolder" {
		script += "\ngit add -A .; git commit -qm run ."
	}
	if c.random.IntN(4) == 0 && apply == "live" {
		script += "\nrm -rf .git"
	}
	patch := filepath.Join(t.TempDir(), "patch")
	files, state, old := c.files(c.base, false), c.gitState(), c.files(c.dir, true)

	run := c.command(script, "run", "--tools=shell", "--format=json", "--apply="+apply, "--patch="+patch, "go")
	printed, _ := run.Output()
	var result agent.Result
	if check(t, json.Unmarshal(printed, &result)); result.Status != agent.StatusCompleted && result.Code != agent.CodeProtect {
		t.Fatalf("%s: %s", printed, &run.stderr)
	}
	changed := c.files(c.dir, true)
	c.agentctl("", "undo")
	wantSame(t, c.layout+": files after undo", files, c.files(c.base, false))
	wantSame(t, c.layout+": git after undo", state, c.gitState())

	listed := map[string]bool{}
	for _, change := range result.Changes {
		listed[change.Path] = true
	}
	want := maps.Clone(changed)
	for _, side := range []map[string]string{old, changed} {
		for name := range side {
			isListed := listed[strings.ToValidUTF8(name, "\uFFFD")]
			mayBeIgnored := strings.Contains(name, ".log") || strings.Contains(name, ".env") || filepath.Base(name) == ".git"
			if old[name] != changed[name] && !isListed && !mayBeIgnored {
				t.Errorf("%q is not among the changes", name)
			}
			if mayBeIgnored && !isListed {
				delete(want, name)
			}
		}
	}
	// A patch knows nothing of folders, nor of what git ignores.
	plain := filepath.Join(t.TempDir(), strings.TrimPrefix(c.dir, c.top))
	c.sh(c.dir, fmt.Sprintf("mkdir -p %s; cp -a . %[1]s; cd %[1]s; chmod -R u+w .; find . -name .git -prune -exec rm -rf {} +", quoted(plain)))
	for name := range old {
		if _, stays := want[name]; !stays && !listed[strings.ToValidUTF8(name, "\uFFFD")] {
			_ = os.Remove(filepath.Join(plain, name))
		}
	}
	c.sh(plain, "find . -mindepth 1 -type d -empty -delete")
	c.sh(strings.TrimSuffix(plain, strings.TrimPrefix(c.dir, c.top)), "git apply --allow-empty "+quoted(patch)+"; mkdir -p "+quoted(plain))
	wantSame(t, c.layout+": files after the patch", want, c.files(plain, true))
}

func TestKillLosesNothing(t *testing.T) { killAtRandom(t, 12) }

// killAtRandom kills runs at any moment, and half of those with a private copy while they deliver.
func killAtRandom(t *testing.T, seeds uint64) (halfDelivered int32) {
	const many = 100
	var count atomic.Int32
	eachSeed(t, seeds, func(t *testing.T, c *checkout, apply string) {
		c.sh(c.dir, fmt.Sprintf("mkdir many; for i in $(seq %d); do echo mine >many/$i; done", many))
		script := fmt.Sprintf("%s\nfor i in $(seq %d); do echo theirs >many/$i; done\ngit add -A .; git commit -qm run .", c.edits(10, false), many)
		files, state := c.files(c.base, false), c.gitState()
		args := []string{"run", "--tools=shell", "--apply=" + apply, "go"}

		started := time.Now()
		c.agentctl(script, args...)
		delay := time.Duration(c.random.Float64() * float64(time.Since(started)))
		c.agentctl("", "undo")

		cmd := c.command("echo $$ >"+quoted(c.base+".pid")+"\n"+script, args...)
		_ = os.Remove(c.base + ".pid")
		cmd.Stderr = nil // so that Wait need not wait for the shell
		check(t, cmd.Start())
		isDelivered := func(name string) bool {
			content, _ := os.ReadFile(filepath.Join(c.dir, "many", name))
			return string(content) == "theirs\n"
		}
		if apply != "live" && c.random.IntN(2) == 0 {
			for delay = 0; !isDelivered("1") && time.Since(started) < time.Minute; {
				time.Sleep(100 * time.Microsecond)
			}
		}
		time.Sleep(delay)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if apply != "live" && isDelivered("1") && !isDelivered("99") {
			count.Add(1)
		}
		awaitQuiet(c)

		c.agentctl("", "undo")
		wantSame(t, "copies that cannot be used again", "", c.sh(c.dir, "find ~/.local/state/agentctl -path '*/copies/*' -name owner"))
		wantSame(t, c.layout+": files after undo", files, c.files(c.base, false))
		wantSame(t, c.layout+": git after undo", state, c.gitState())
	})
	return count.Load()
}

// awaitQuiet waits for the shell, which without the sandbox outlives a kill, and for git.
func awaitQuiet(c *checkout) {
	time.Sleep(200 * time.Millisecond)
	var shell int
	text, _ := os.ReadFile(c.base + ".pid")
	if _, err := fmt.Sscan(string(text), &shell); err == nil {
		for deadline := time.Now().Add(2 * time.Second); syscall.Kill(shell, 0) == nil && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// byTask starts a model that runs each task as a line of shell, and then answers.
func byTask(t testing.TB) []string {
	server := providertest.StartFunc(func(_ int, request providertest.Request) string {
		last := gjson.Get(request.Body, "messages|@reverse|0")
		if last.Get("role").Str == "tool" {
			return "say ok"
		}
		return shellCall(last.Get("content").Str)
	})
	t.Cleanup(server.Close)
	return append(server.Env(), "AGENTCTL_SANDBOX=off")
}

func TestBatchWorksInPrivateCopies(t *testing.T) {
	c, meeting := newCheckout(t, 0), t.TempDir()
	c.sh(c.dir, "seq 9 >list; echo start >end")
	files := c.files(c.base, false)
	// No task goes on until all have begun, which they can only side by side.
	var tasks string
	for i, edit := range []string{"sed -i.log s/1/one/ list", "sed -i.log s/9/nine/ list", "echo apple >>end", "echo pear >>end", "echo bad >own"} {
		tasks += fmt.Sprintf("touch %s/%d; until [ $(ls %[1]s | wc -l) = 5 ]; do sleep 0.02; done; %[3]s\n", meeting, i, edit)
	}
	batch := c.command("", "batch", "--tools=shell", "--assert=test ! -e own", "--tool-timeout=1m", "-o", "results")
	batch.Env, batch.Stdin = append(batch.Env, byTask(t)...), strings.NewReader(tasks)
	_ = batch.Run()

	wantSame(t, batch.stderr.String(), "one 2 3 4 5 6 7 8 nine apple pear start", strings.Join(strings.Fields(c.sh(c.dir, "cat list; sort end")), " "))
	wantSame(t, "results", "4 1 5 1", strings.Join(strings.Fields(c.sh(c.dir,
		`grep -c '"delivered":true' results; grep -c '"code":"assert".*"patch":' results; wc -l <results; grep -c '"usage":{"inputTokens":400' results`)), " "))
	wantSame(t, "reruns", 1, strings.Count(batch.stderr.String(), "it runs again, alone"))

	c.agentctl("", "undo")
	c.sh(c.dir, "rm results")
	wantSame(t, "files after undo", files, c.files(c.base, false))
}

func TestServeJudgesAnUndeliveredChangeAgain(t *testing.T) {
	cmd := newChild(t, byTask(t), "serve", "--tools=shell", "--assert=test ! -e bad")
	s := startService(t, cmd.Cmd)
	defer func() { _ = cmd.Process.Signal(syscall.SIGTERM); _ = cmd.Wait() }()
	post := func(body string) (status int, runID string) {
		request, err := http.NewRequest(http.MethodPost, s.url+"/runs", strings.NewReader(body))
		check(t, err)
		request.Header.Set("Authorization", "Bearer "+s.token)
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return response.StatusCode, gjson.GetBytes(answer, "runId").Str
	}
	for file, want := range map[string][2]int{"good": {200, 200}, "bad": {422, 422}} {
		first, id := post(`{"task":"touch ` + file + `"}`)
		second, _ := post(`{"task":"true","continue":"` + id + `"}`)
		wantSame(t, file, want, [2]int{first, second})
		if _, err := os.Stat(filepath.Join(cmd.Dir, file)); (err == nil) != (file == "good") {
			t.Errorf("%s: %v", file, err)
		}
	}
}

// BenchmarkWritingBatch has 32 tasks that each take a second in the sandbox and add a file.
func BenchmarkWritingBatch(b *testing.B) {
	var tasks string
	for i := range 32 {
		tasks += fmt.Sprintf("sleep 1; echo $$ >%d\n", i)
	}
	env := slices.Concat(isolation, byTask(b), []string{"AGENTCTL_SANDBOX=on", "PATH=" + os.Getenv("PATH"), "HOME=" + b.TempDir()})
	for b.Loop() {
		cmd := exec.Command("sh", "-c", "git init -q && agentctl batch -j 32 --tools shell")
		cmd.Dir, cmd.Env, cmd.Stdin = b.TempDir(), env, strings.NewReader(tasks)
		if printed, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, printed)
		}
	}
}

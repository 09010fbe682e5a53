//go:build unix

package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentctl/internal/providertest"
)

var cuts = flag.Int("cuts", 12, "at how many seeded bytes TestSessionGoesOnInAFreshClone cuts the session")

// A session is only appended to, so each start of a finished one is what some kill leaves.
func TestSessionGoesOnInAFreshClone(t *testing.T) {
	replies := []string{
		`call edit_file {"path":"a.txt","old":"one","new":"one two"}`,
		`call write_file {"path":"new/b.txt","content":"b\n"}`,
		`call shell {"command":"echo three >>a.txt && git add -A && git commit -qm second"}`,
		`call move_file {"from":"new/b.txt","to":"c.txt"}`,
		`call shell {"command":"echo four >>a.txt"}`,
		`say done`,
	}
	server := providertest.StartFunc(func(_ int, request providertest.Request) string {
		return replies[strings.Count(request.Body, `"role":"tool"`)-strings.Count(request.Body, "outcome unknown")]
	})
	defer server.Close()
	base := t.TempDir()
	env := append(server.Env(), "AGENTCTL_SANDBOX=off", "XDG_STATE_HOME="+t.TempDir())
	sh := func(script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = base
		printed, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", script, err, printed)
		}
		return string(printed)
	}
	const identity = "-c user.name=a -c user.email=a@example.com"
	sh("git init -q -b main origin; cd origin; echo one >a.txt; git add .; git " + identity + " commit -qm first")
	runIn := func(clone string, session []byte) (tree string) {
		sh("git clone -q " + identity + " origin " + clone)
		path := filepath.Join(base, clone+".session")
		check(t, os.WriteFile(path, session, 0o600))
		newChild(t, env, "run", "-n", "-C", filepath.Join(base, clone), "--tools=write,shell", "--session", path, "task").start().finish(0)
		return sh("cd " + clone + "; git log --format='%s %T'; git status --porcelain; git add -A; git write-tree")
	}

	want := runIn("whole", nil)
	whole, err := os.ReadFile(filepath.Join(base, "whole.session"))
	check(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range *cuts {
		left := whole[:random.IntN(bytes.Index(whole, []byte(`{"type":"delivered"`)))]
		stored := string(whole[:bytes.LastIndexByte(whole[:len(left)+1], '\n')+1]) // a record needs no newline
		asked := len(server.Requests())
		wantSame(t, fmt.Sprint("the tree after a cut at ", len(left)), want, runIn(fmt.Sprint("clone", i), left))

		cutShort := strings.Count(stored[max(0, strings.LastIndex(stored, `{"type":"result"`)):], `{"type":"call"`)
		wantSame(t, "replies paid for", len(replies)-strings.Count(stored, `{"type":"reply"`)+cutShort, len(server.Requests())-asked)
	}
}

func TestServeContinuesAnUndeliveredChange(t *testing.T) {
	env := scripted(t, `call write_file {"path":"a","content":"a"}`, "status 400 no", `call write_file {"path":"b","content":"b"}`, "say ok")
	c := newChild(t, env, "serve", "--tools=write")
	s := startService(t, c.Cmd)
	post := func(body string) gjson.Result {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/runs", strings.NewReader(body))
		check(t, err)
		request.Header.Set("Authorization", "Bearer "+s.token)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		check(t, err)
		return gjson.ParseBytes(text)
	}
	failed := post(`{"task":"Write a"}`)
	wantSame(t, "the first run", `["failed",false]`, failed.Get("[status,delivered]").Raw)
	second := post(fmt.Sprintf(`{"task":"And b","continue":%q}`, failed.Get("runId").Str))
	wantSame(t, "the second", `[true,["a","b"]]`, second.Get("[delivered,changes.#.path]").Raw)
	check(t, c.Process.Signal(os.Interrupt))
	c.wantExit(0)
}

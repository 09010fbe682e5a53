//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agentctl/internal/providertest"
	"agentctl/pkg/agent"
	"agentctl/pkg/workspace"
)

// The check passes once the model has said "ready" in a file, unless the user has put a veto.
const readyCheck = "grep -qs ready ready ready.log && test ! -e veto"

func TestACheckedChangeOrNone(t *testing.T) { checkedOrNone(t, 18) }

// checkedOrNone holds, whatever the model and the user do and whenever the run is killed,
// that the check passes on the workspace or nothing has arrived, and that nothing is lost.
func checkedOrNone(t *testing.T, seeds uint64) {
	var delivered atomic.Int32
	t.Cleanup(func() {
		if t.Logf("%d of %d runs delivered", delivered.Load(), seeds); delivered.Load() == 0 {
			t.Error("no run delivered, so half of the rule was not tried")
		}
	})
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := &race{checkout: newCheckout(t, seed)}
			r.sandboxed = runtime.GOOS == "linux" && seed/uint64(len(layouts))%2 == 0
			r.sh(r.dir, "seq 9 >list; echo mine >data.log")
			result, killed := r.run()
			t.Logf("%s, sandboxed %t, killed %t: %s %v", r.layout, r.sandboxed, killed, result.Status, result.Err())

			switch {
			case killed:
				id := gjson.GetBytes(r.agentctl("", "history"), "runId").Str
				r.agentctl("", "run", "--tools=shell", "go") // which takes back half a delivery
				if r.passes() {
					r.agentctl("", "undo", id)
				}
			case result.Status == agent.StatusCompleted:
				delivered.Add(1)
				wantSame(t, "the check passes", true, r.passes())
				r.wantUsersEdits(result.Changes)
				r.agentctl("", "undo")
			}
			wantSame(t, "files, undone or not delivered", r.edited, r.files(r.dir, false))
			wantSame(t, "git, undone or not delivered", r.editedGit, r.gitState())
		})
	}
}

// A race is a run during which the user works too.
type race struct {
	*checkout
	sandboxed bool
	// The workspace once the user has edited it.
	edited    map[string]string
	editedGit string
}

func (r *race) modelScript() string {
	ready := pick(r.checkout, "ready", "ready", "ready", "ready.log") // which git ignores
	script := r.edits(r.random.IntN(10), r.layout != "subfolder")
	script += "\nseq 9 | sed s/1/one/ >list; echo ready >" + ready
	return script + pick(r.checkout, "", "\ngit add -A .; git commit -qm run .")
}

func (r *race) userScript() string {
	script := "seq 9 | sed s/9/nine/ >list; echo more >>data.log\n"
	return script + pick(r.checkout,
		"true", "true", "touch veto", "git add list; true",
		"echo mine >own; git add own; git commit -qm mine own; true",
		r.edits(3, false)+"\ntrue",
	)
}

func (r *race) run() (result agent.Result, killed bool) {
	script, meanwhile := r.modelScript(), r.userScript()
	answering, edited := make(chan struct{}), make(chan struct{})
	server := providertest.StartFunc(func(number int, _ providertest.Request) string {
		if number == 0 {
			return shellCall(script)
		}
		if number == 1 {
			close(answering)
			<-edited
		}
		return "say ok"
	})
	defer server.Close()

	cmd := newChild(r.t, nil, "run", "--tools=shell", "--format=json", "--assert="+readyCheck, "go")
	cmd.Dir, cmd.Env = r.dir, slices.Concat(isolation, r.env, server.Env())
	if !r.sandboxed {
		cmd.Env = append(cmd.Env, "AGENTCTL_SANDBOX=off")
	}
	var printed bytes.Buffer
	cmd.Stdout = &printed
	check(r.t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // its ProcessState says more
	}()

	select {
	case <-answering:
	case <-ended:
		r.t.Fatalf("it ended early: %s%s", &printed, &cmd.stderr)
	}
	func() {
		defer close(edited)
		r.sh(r.dir, meanwhile)
		r.edited, r.editedGit = r.files(r.dir, false), r.gitState()
	}()
	if r.random.IntN(3) == 0 {
		time.Sleep(time.Duration(r.random.IntN(150)) * time.Millisecond)
		_ = cmd.Process.Kill() // it may have ended
	}
	<-ended
	if !cmd.ProcessState.Exited() {
		time.Sleep(200 * time.Millisecond) // for a git that it had started
		return result, true
	}
	check(r.t, json.Unmarshal(printed.Bytes(), &result))
	wantSame(r.t, "exit 0", result.Status == agent.StatusCompleted, cmd.ProcessState.Success())
	return result, false
}

func (r *race) passes() bool {
	cmd := exec.Command("sh", "-c", readyCheck)
	cmd.Dir = r.dir
	return cmd.Run() == nil
}

// wantUsersEdits holds that a file is as the user left it, unless it is part of the change.
func (r *race) wantUsersEdits(changes []workspace.Change) {
	now := r.files(r.dir, false)
	for name, content := range r.edited {
		isChanged := slices.ContainsFunc(changes, func(change workspace.Change) bool {
			return change.Path == strings.ToValidUTF8(name, "\uFFFD")
		})
		if isFolder := strings.HasPrefix(content, "d"); !isChanged && !isFolder {
			wantSame(r.t, name, content, now[name])
		}
	}
	wantSame(r.t, "both edits", "one 2 3 4 5 6 7 8 nine mine more", strings.Join(strings.Fields(r.sh(r.dir, "cat list data.log")), " "))
}

//go:build unix

package agent_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/runs"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/shell"
	"agentctl/pkg/workspace"
)

// A keptWork is a repository whose last run has kept a change, in its record and in a session.
type keptWork struct {
	*testing.B
	w       *workspace.Workspace
	session *agent.Session
	last    runs.Run
}

// BenchmarkKeptChange times what can be done with a change that edits every file, and has a
// commit for every thirtieth.
func BenchmarkKeptChange(b *testing.B) {
	for _, files := range []int{300, 3000} {
		for name, use := range map[string]func(keptWork){
			"steps":    func(k keptWork) { k.run(k.session, 20, "echo STEP >>log") },
			"continue": keptWork.continueLast,
			"diff":     keptWork.diff,
			"accept":   keptWork.accept,
			"undo":     keptWork.undo,
		} {
			b.Run(fmt.Sprintf("%s/%d", name, files), func(b *testing.B) {
				for b.Loop() {
					b.StopTimer()
					k := keepWork(b, files)
					b.StartTimer()
					use(k)
				}
			})
		}
	}
}

func keepWork(b *testing.B, files int) keptWork {
	const git = "git -c user.name=a -c user.email=a@example.com -c gc.auto=0 "
	project := tooltest.Tree{}
	for i := range files {
		project[fmt.Sprintf("p%d/f%d.txt", i%37, i)] = strings.Repeat(fmt.Sprintln("line", i), 100)
	}
	dir := project.Create(b, b.TempDir())
	sh := func(script string) { tooltest.Must(b, exec.Command("sh", "-ec", "cd $0; "+script, dir).Run()) }
	sh("git init -q; git add .; " + git + "commit -qm first")

	state := b.TempDir()
	w, err := workspace.Open(dir, workspace.Options{StateDir: state})
	tooltest.Must(b, err)
	b.Cleanup(func() { w.Close() })
	session, err := agent.OpenSession(journalPath(b))
	tooltest.Must(b, err)
	b.Cleanup(func() { session.Close() })

	k := keptWork{B: b, w: w, session: session}
	k.run(session, 1, fmt.Sprintf("for i in $(seq %d); do echo $i >$i; git add $i; %s commit -qm $i; done; sed -i.old 1d p*/*; rm p*/*.old", files/30, git))
	k.last, err = runs.Find(state, dir, runs.Last)
	tooltest.Must(b, err)
	sh(git + "commit -q --allow-empty -m later") // so that the commits must be replayed
	return k
}

// run has a model run a line of shell in each of its steps, with the step's number for STEP.
func (k keptWork) run(session *agent.Session, steps int, line string) {
	var turns []llmtest.Turn
	for step := range steps {
		turns = append(turns, llmtest.Call("shell", fmt.Sprintf(`{"command":%q}`, strings.ReplaceAll(line, "STEP", fmt.Sprint(step)))))
	}
	a := newAgent(k.B, agent.Config{
		Model: llm.Model{Provider: llmtest.Script(append(turns, llmtest.Say("done"))...)},
		Tools: []tools.Tool{shell.New(shell.Options{Unconfined: true}).Tool()},
		Apply: agent.ApplyNever,
	})
	_, err := a.Run(k.Context(), agent.Task{Text: "go", Workspace: k.w, Session: session})
	tooltest.Must(k, err)
}

func (k keptWork) continueLast() {
	session, err := agent.Continue(k.Context(), k.last)
	tooltest.Must(k, err)
	k.run(session, 0, "")
}

func (k keptWork) openChange() *change.Change {
	c, err := change.Open(k.Context(), k.w, k.last.ID)
	tooltest.Must(k, err)
	k.Cleanup(func() { c.Close() })
	return c
}

func (k keptWork) diff() {
	_, err := k.openChange().Patch(k.Context())
	tooltest.Must(k, err)
}

func (k keptWork) accept() { tooltest.Must(k, k.openChange().Deliver(k.Context())) }

func (k keptWork) undo() {
	k.StopTimer()
	k.accept()
	k.StartTimer()
	_, err := change.Undo(k.Context(), k.w, "", false)
	tooltest.Must(k, err)
}

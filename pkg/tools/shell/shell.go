// Package shell runs lines of shell in a run's workspace: those that a model
// writes, and the checks that judge its work. They are confined unless the caller
// opts out.
//
//	sh := shell.New(shell.Options{})
//	a, err := agent.New(agent.Config{
//		Model:  model,
//		Tools:  []tools.Tool{sh.Tool()},
//		Checks: agent.Checks{Commands: []change.Check{check.Options{Shell: sh}.Command("go test ./...")}},
//	})
//
// [Shell.Tool] is the model's tool, [Shell.RunCheck] runs a check, and [RuleKind] matches
// a line against allow and deny rules. A Shell opens one sandbox for each workspace, on
// first use, and the workspace closes it.
package shell

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/sandbox"
	"agentctl/pkg/workspace"
)

// Options say what a line may reach. By default it writes only to the workspace and
// to temporary folders and caches of its own, reads only those, the system and the
// toolchains, has no network, and sees no variable that looks like a secret.
type Options struct {
	// Unconfined turns the sandbox off. Only Linux has one.
	Unconfined bool
	// These are the fields of [sandbox.Options].
	ReadOnly              bool
	AllowRead, AllowWrite []string
	AllowNet              bool
	AllowHost             []string

	PassEnv []string // variables to pass though they hold a secret
	Secrets []string // variables to withhold whatever they look like
}

func (o Options) sandbox() sandbox.Options {
	return sandbox.Options{
		ReadOnly:   o.ReadOnly,
		AllowRead:  o.AllowRead,
		AllowWrite: o.AllowWrite,
		AllowNet:   o.AllowNet,
		AllowHost:  o.AllowHost,
	}
}

// A Shell serves any number of workspaces, with a sandbox for each.
type Shell struct {
	options Options
	policy  *sandbox.Policy
}

// New returns a Shell.
func New(options Options) *Shell { return &Shell{options, sandbox.New(options.sandbox())} }

// Prepare sets up the sandbox for w now, rather than when the first line runs.
func (s *Shell) Prepare(_ context.Context, w *workspace.Workspace) error {
	_, err := s.session(w)
	return err
}

type arguments struct {
	Command    string
	Timeout    float64
	Background bool
}

// Tool returns the tool that runs a line of bash, or of the system's shell where
// there is no bash.
func (s *Shell) Tool() tools.Tool {
	shellArgs := chooseShell()
	return tools.Tool{
		Name:         tools.RoleShell,
		Role:         tools.RoleShell,
		Writes:       s.options.Unconfined || !s.options.ReadOnly,
		UsesFiles:    true,
		RunsCommands: true,
		Description: fmt.Sprintf("Run a command with %s in the workspace and return its output. Each call is a new shell "+
			"with no input, and what it starts ends with it. Put scratch files in $TMPDIR.", filepath.Base(shellArgs("")[0])),
		Input: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"},` +
			`"timeout":{"type":"number","minimum":0,"description":"Seconds"},` +
			`"background":{"type":"boolean","description":"Keep it running for later calls, as for a server"}},` +
			`"required":["command"],"additionalProperties":false}`),
		MainArgument: "command",
		RuleKind:     RuleKind,
		Mounted:      s.Mounted,
		Prepare:      s.Prepare,
		Run: tools.Typed(func(ctx context.Context, call *tools.Call, in arguments) (tools.Output, error) {
			if strings.TrimSpace(in.Command) == "" || strings.ContainsRune(in.Command, 0) {
				return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "the command is empty or holds a NUL byte; give a line of shell")
			}
			session, err := s.session(call.Workspace)
			if err != nil {
				return tools.Output{}, err
			}
			in.Command = call.Workspace.Relocate(in.Command)
			if in.Background {
				return session.start(ctx, call, shellArgs(in.Command))
			}
			const longest = 1e9 // seconds, which a Duration can hold
			timeout := time.Duration(min(in.Timeout, longest) * float64(time.Second))
			return session.run(ctx, call, shellArgs(in.Command), timeout)
		}),
	}
}

// chooseShell prefers bash, which is what models write. It does not search PATH,
// where a model may be able to put a program.
func chooseShell() func(line string) []string {
	for _, bash := range []string{"/bin/bash", "/usr/bin/bash"} {
		if _, err := exec.LookPath(bash); err == nil && filepath.IsAbs(bash) { // on Windows it is not
			// The options keep out .bashrc, BASH_ENV and exported functions, which
			// could bring back a secret or change what an allowed command does.
			return func(line string) []string { return []string{bash, "--norc", "-p", "-c", line} }
		}
	}
	return process.ShellArgs
}

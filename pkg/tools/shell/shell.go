// Package shell runs lines of shell in a run's workspace: those that a model
// writes, and the checks that judge its work. They are confined unless the caller
// opts out.
//
//	sh := shell.New(shell.Options{})
//	a, err := agent.New(agent.Config{
//		Model:  model,
//		Tools:  []tools.Tool{sh.Tool()},
//		Checks: agent.Checks{Until: sh.Check("go test ./...", time.Minute)},
//	})
package shell

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/internal/outcome"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

// Options say what a line may reach. By default it writes only to the workspace and
// its $TMPDIR, reads only those, the system and the toolchains, has no network, and
// sees no variable that looks like a secret.
type Options struct {
	// Unconfined turns the sandbox off. Only Linux has one.
	Unconfined            bool
	AllowRead, AllowWrite []string
	AllowNet              bool

	PassEnv []string // variables to pass though they hold a secret
	Secrets []string // variables to withhold whatever they look like
}

// A Shell serves any number of workspaces, with a sandbox for each.
type Shell struct{ options Options }

// New returns a Shell.
func New(options Options) *Shell { return &Shell{options} }

// Prepare sets up the sandbox for w, which else waits for the first line.
func (s *Shell) Prepare(_ context.Context, w *workspace.Workspace) error {
	_, err := s.runner(w)
	return err
}

func (s *Shell) runner(w *workspace.Workspace) (*process.Runner, error) {
	return workspace.Attach(w, s, func() (*process.Runner, func() error, error) {
		o := s.options
		runner := &process.Runner{Dir: w.Dir(), PassEnv: o.PassEnv, Secrets: o.Secrets}
		if o.Unconfined {
			return runner, nil, nil
		}
		if w.Dir() == "" {
			return nil, nil, workspace.ErrNoFolder
		}
		temp, err := w.TempDir()
		if err != nil {
			return nil, nil, err
		}
		runner.Sandbox, err = process.NewSandbox(process.SandboxOptions{
			Workspace: w.Dir(), Temp: temp, AllowRead: o.AllowRead, AllowWrite: o.AllowWrite, AllowNet: o.AllowNet,
		})
		return runner, runner.Sandbox.Close, err
	})
}

// Tool returns the tool that runs a line of bash, or of the system's shell where
// there is no bash.
func (s *Shell) Tool() tools.Tool {
	shellArgs := chooseShell()
	description := fmt.Sprintf("Run a command with %s in the workspace and return its output. Each call is a new shell "+
		"with no input, and its background processes end with it.", filepath.Base(shellArgs("")[0]))
	if !s.options.Unconfined {
		description += " It is sandboxed: put scratch files in $TMPDIR, not /tmp."
	}
	return tools.Tool{
		Name:         tools.RoleShell,
		Role:         tools.RoleShell,
		Writes:       true,
		Description:  description,
		Input:        json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"],"additionalProperties":false}`),
		MainArgument: "command",
		RuleKind:     RuleKind,
		Prepare:      s.Prepare,
		Run: tools.Typed(func(ctx context.Context, call *tools.Call, in struct{ Command string }) (tools.Output, error) {
			if strings.TrimSpace(in.Command) == "" || strings.ContainsRune(in.Command, 0) {
				return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "the command is empty or holds a NUL byte; give a line of shell")
			}
			return s.run(ctx, call, shellArgs(in.Command))
		}),
	}
}

func (s *Shell) run(ctx context.Context, call *tools.Call, args []string) (tools.Output, error) {
	runner, err := s.runner(call.Workspace)
	if err != nil {
		return tools.Output{}, err
	}
	var output clip.Buffer
	err = runner.Run(ctx, process.Command{Args: args, Stdout: io.MultiWriter(&output, call.Progress), Combined: true})
	text := output.String()
	text = outcome.JoinLines(text, runner.Sandbox.Explain(text))
	if err != nil {
		return tools.Output{}, outcome.Failure(text, err)
	}
	return tools.Text(text), nil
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

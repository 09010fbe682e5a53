// Package command runs the user's own programs in a run's workspace. [Launcher.Tool] makes
// a tool of one. For a hook, give the command from [Launcher.Pin] to [Launcher.Runner].
//
// The programs run outside the sandbox, so the model must not be able to rewrite them. Each is
// refused once a file that it names, or a Makefile or script that it runs, has changed.
// That does not cover:
//
//   - code that a program finds for itself, such as tests, imported modules and plugins;
//   - names that exist only when the line runs, as from $(…) or a loop;
//   - a change that was delivered before this process started;
//   - a change between the check and the use, by a tool that is writing at that moment.
package command

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/check"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/internal/outcome"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

// A Launcher starts programs. The zero value withholds every variable that looks
// like a secret.
type Launcher struct {
	PassEnv []string // variables to pass though they hold a secret
	Secrets []string // variables to withhold whatever they look like
}

// Runner returns the process.Runner that starts l's programs in w.
func (l *Launcher) Runner(w *workspace.Workspace) *process.Runner {
	runner, _ := workspace.Attach(w, l, func() (*process.Runner, func() error, error) {
		adapt, err := w.Environment()
		return &process.Runner{Dir: w.Dir(), PassEnv: l.PassEnv, Secrets: l.Secrets, Adapt: adapt}, nil, err
	})
	return runner
}

// Pin returns the command that runs args in w. The first call for a workspace
// fingerprints the files that args name or run, so make it before the model acts.
func (l *Launcher) Pin(w *workspace.Workspace, args []string) process.Command {
	type key struct {
		*Launcher
		args string
	}
	pins, _ := workspace.Attach(w, key{l, strings.Join(args, "\x00")}, func() (*process.Pins, func() error, error) {
		pins := l.Runner(w).Pin(args)
		pins.Indirect = check.FindScripts(asLine(args), w.Dir()).Changed
		if w.Original() != w { // an earlier run may have delivered a change, and this one may
			pins.Original = l.Pin(w.Original(), args).Pins
		}
		return pins, nil, nil
	})
	return process.Command{Args: args, Unconfined: true, Pins: pins}
}

// asLine returns a line of shell that runs args.
func asLine(args []string) string {
	if n := len(args); n > 0 && slices.Equal(args, process.ShellArgs(args[n-1])) {
		return args[n-1]
	}
	var words []string
	for _, arg := range args {
		words = append(words, "'"+strings.ReplaceAll(arg, "'", `'\''`)+"'")
	}
	return strings.Join(words, " ")
}

// A Spec describes a program as a tool.
type Spec struct {
	Name        string
	Description string
	Run         []string        // the program and its arguments; no shell reads them
	Input       json.RawMessage // a JSON Schema; nil accepts any object
	ReadOnly    bool
	Timeout     time.Duration
	PassEnv     []string // secrets that this program alone may see
}

// Tool returns a tool that gives a program the call's arguments, as one line of
// JSON on stdin, and the model its stdout.
func (l *Launcher) Tool(spec Spec) (tools.Tool, error) {
	if spec.Name == "" {
		return tools.Tool{}, errors.New("a command has no name; give each one a name")
	}
	if len(spec.Run) == 0 {
		return tools.Tool{}, fmt.Errorf("command %s has nothing to run; give it run: [PROGRAM, ARGUMENT...]", spec.Name)
	}
	return tools.Tool{
		Name:        spec.Name,
		Description: spec.Description,
		Input:       spec.Input,
		ReadOnly:    spec.ReadOnly,
		Timeout:     spec.Timeout,
		Prepare: func(_ context.Context, w *workspace.Workspace) error {
			if err := findProgram(w.Dir(), spec.Run[0]); err != nil {
				return fmt.Errorf("command %s: %w; run must start with a program on PATH, or the path of one", spec.Name, err)
			}
			l.Pin(w, spec.Run)
			return nil
		},
		Run: func(ctx context.Context, call *tools.Call) (tools.Output, error) { return l.run(ctx, call, spec) },
	}, nil
}

func (l *Launcher) run(ctx context.Context, call *tools.Call, spec Spec) (tools.Output, error) {
	var line bytes.Buffer
	if err := json.Compact(&line, call.Input); err != nil {
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "%w", err)
	}
	line.WriteByte('\n')
	var stdout, stderr clip.Buffer
	command := l.Pin(call.Workspace, spec.Run)
	maskedOut := call.Workspace.Secrets().Printed(&stdout)
	maskedErr := call.Tee(&stderr)
	command.Stdin = &line
	command.Stdout = maskedOut
	command.Stderr = maskedErr
	command.PassEnv = spec.PassEnv
	runErr := l.Runner(call.Workspace).Run(ctx, command)
	flushErr := errors.Join(maskedOut.Close(), maskedErr.Close())
	if err := cmp.Or(runErr, flushErr); err != nil {
		return tools.Output{}, outcome.Failure(outcome.JoinLines(stdout.String(), stderr.String()), err)
	}
	return tools.Text(stdout.String()), nil
}

func findProgram(dir, name string) error {
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		dir, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		name = filepath.Join(dir, name)
	}
	_, err := exec.LookPath(name)
	return err
}

package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"time"

	"agentctl/pkg/tools/process"
	"agentctl/pkg/x/clip"
)

// A CommandSpec describes a program of the user's as a tool.
type CommandSpec struct {
	Name        string
	Description string
	Run         []string        // the program and its arguments; no shell reads them
	Input       json.RawMessage // a JSON Schema; nil accepts any object
	ReadOnly    bool
	Timeout     time.Duration
	PassEnv     []string // secrets that this program alone may see
}

// Command returns a tool that gives a program the call's arguments, as one line
// of JSON on stdin, and the model its stdout. The program runs outside the
// sandbox, so a call is denied once a file that spec.Run names has changed.
func Command(spec CommandSpec, runner *process.Runner) (Tool, error) {
	if spec.Name == "" {
		return Tool{}, errors.New("a command has no name; give each one a name")
	}
	if len(spec.Run) == 0 {
		return Tool{}, fmt.Errorf("command %s has nothing to run; give it run: [PROGRAM, ARGUMENT...]", spec.Name)
	}
	if err := findProgram(runner.Dir, spec.Run[0]); err != nil {
		return Tool{}, fmt.Errorf("command %s: %w; run must start with an executable, on PATH or relative to the workspace", spec.Name, err)
	}
	pins := runner.Pin(spec.Run)
	return Tool{
		Name:        spec.Name,
		Description: spec.Description,
		Input:       spec.Input,
		ReadOnly:    spec.ReadOnly,
		Timeout:     spec.Timeout,
		Run: func(ctx context.Context, input json.RawMessage, live io.Writer) (string, error) {
			var line bytes.Buffer
			if err := json.Compact(&line, input); err != nil {
				return "", Errorf(CodeInvalidInput, "%v", err)
			}
			line.WriteByte('\n')
			var stdout, stderr clip.Buffer
			err := runner.Run(ctx, process.Command{
				Args:       spec.Run,
				Stdin:      &line,
				Stdout:     &stdout,
				Stderr:     io.MultiWriter(&stderr, live),
				PassEnv:    spec.PassEnv,
				Unconfined: true,
				Pins:       pins,
			})
			if err != nil {
				return "", childFailure(joinLines(stdout.String(), stderr.String()), err)
			}
			return stdout.String(), nil
		},
	}, nil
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

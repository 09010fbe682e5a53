package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"agentctl/pkg/tools/process"
	"agentctl/pkg/x/clip"
)

// Shell returns the tool that runs a line of bash, or of the system's shell where
// there is no bash, in runner's sandbox if it has one.
func Shell(runner *process.Runner) Tool {
	shellArgs := chooseShell()
	description := fmt.Sprintf("Run a command with %s in the workspace and return its output. Each call is a new shell "+
		"with no input, and its background processes end with it.", filepath.Base(shellArgs("")[0]))
	if runner.Sandbox != nil {
		description += " It is sandboxed: put scratch files in $TMPDIR, not /tmp."
	}
	return Tool{
		Name:         shellName,
		Description:  description,
		Input:        json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"],"additionalProperties":false}`),
		MainArgument: "command",
		Run: func(ctx context.Context, input json.RawMessage, live io.Writer) (string, error) {
			var args struct {
				Command string `json:"command"`
			}
			if err := json.Unmarshal(input, &args); err != nil {
				return "", Errorf(CodeInvalidInput, "%v", err)
			}
			if strings.TrimSpace(args.Command) == "" || strings.ContainsRune(args.Command, 0) {
				return "", Errorf(CodeInvalidInput, "the command is empty or holds a NUL byte; give a line of shell")
			}
			var output clip.Buffer
			err := runner.Run(ctx, process.Command{
				Args:     shellArgs(args.Command),
				Stdout:   io.MultiWriter(&output, live),
				Combined: true,
			})
			text := output.String()
			text = joinLines(text, runner.Sandbox.Explain(text))
			if err != nil {
				return "", childFailure(text, err)
			}
			return text, nil
		},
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

// childFailure tells the model what a child printed and why it failed.
func childFailure(output string, err error) error {
	switch {
	case errors.Is(err, process.ErrChanged):
		return Errorf(CodeDenied, "%v", err)
	case output == "":
		return err
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return errors.New(output) // the Set says which
	}
	return errors.New(joinLines(output, err.Error()))
}

// joinLines starts second on a line of its own.
func joinLines(first, second string) string {
	if first == "" || second == "" || strings.HasSuffix(first, "\n") {
		return first + second
	}
	return first + "\n" + second
}

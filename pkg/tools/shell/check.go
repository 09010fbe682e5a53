package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/taskinput"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/option"
)

// Check returns a check for an agent. It passes if line, with the answer on its
// stdin, succeeds in the run's workspace within timeout.
func (s *Shell) Check(line string, timeout time.Duration) func(ctx context.Context, answer string) (passed bool, detail string, err error) {
	return func(ctx context.Context, answer string) (bool, string, error) {
		runner, err := s.runner(workspace.FromContext(ctx))
		if err != nil {
			return false, "", err
		}
		env, remove, err := taskinput.Expose(ctx, workspace.FromContext(ctx))
		if err != nil {
			return false, "", err
		}
		defer remove()
		timed, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		var output clip.Buffer
		err = runner.Run(timed, process.Command{
			Args: process.ShellArgs(line), Stdin: strings.NewReader(strings.TrimRight(answer, "\n") + "\n"), Stdout: &output, Combined: true,
			Env: env,
		})
		printed := output.String()
		switch {
		case err == nil:
			return true, printed, nil
		case ctx.Err() == nil && timed.Err() != nil:
			err = errors.New("not finished within " + option.Name("ToolTimeout"))
		case !errors.As(err, new(*process.ExitError)):
			return false, "", fmt.Errorf("cannot run %s: %w", option.Name("Until"), err)
		}
		detail := fmt.Sprintf("$ %s\n%s\n[%v]\n%s", line, strings.TrimRight(printed, "\n"), err, runner.Sandbox.Explain(printed))
		return false, strings.TrimSpace(detail), nil
	}
}

package shell

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"agentctl/pkg/internal/shellscript"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/taskinput"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/option"
)

// Check returns a check for an agent. It passes if line, with the answer on its
// stdin, succeeds in the run's workspace within timeout. So must each stage of a
// pipeline that decides the outcome, unless SIGPIPE ends it.
func (s *Shell) Check(line string, timeout time.Duration) func(ctx context.Context, answer string) (passed bool, detail string, err error) {
	args := chooseShell()(reportingEarlyStages(line))
	return func(ctx context.Context, answer string) (bool, string, error) {
		runner, err := s.session(workspace.FromContext(ctx))
		if err != nil {
			return false, "", err
		}
		if note, err := runner.restoreCaches(ctx); note != "" || err != nil {
			return false, note, err
		}
		env, remove, err := taskinput.Expose(ctx, workspace.FromContext(ctx))
		if err != nil {
			return false, "", err
		}
		defer remove()
		timed, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		var output, reports clip.Buffer
		masked := workspace.FromContext(ctx).Secrets().Printed(&output)
		err = runner.Run(timed, process.Command{
			Args: args, Env: env, Stdin: strings.NewReader(strings.TrimRight(answer, "\n") + "\n"), Stdout: masked, Stderr: &reports,
			Combined: args[len(args)-1] == line,
		})
		_ = masked.Close() // its writer does not fail
		printed := output.String() + reports.String()
		switch {
		case err == nil && strings.Contains(reports.String(), stageFailed):
			err = errors.New("a pipeline fails if any of its stages does")
		case err == nil:
			return true, printed, nil
		case ctx.Err() == nil && timed.Err() != nil:
			err = errors.New("not finished within " + option.Name("ToolTimeout"))
		case !errors.As(err, new(*process.ExitError)):
			return false, "", fmt.Errorf("cannot run the check: %w", err)
		}
		detail := fmt.Sprintf("$ %s\n%s\n[%v]\n%s", line, strings.TrimRight(printed, "\n"), err, runner.explain(ctx, printed))
		return false, strings.TrimSpace(detail), nil
	}
}

const stageFailed = "a stage of a pipeline failed with exit code "

// reportingEarlyStages makes line keep its stderr for stageFailed, and print all
// else to stdout. A line without a pipeline stays as it is.
func reportingEarlyStages(line string) string {
	rewritten, found := shellscript.ReportEarlyStages(line, "agentctl_stage")
	if !found || runtime.GOOS == "windows" {
		return line
	}
	const sigpipe = "141"
	return `exec 7>&2 2>&1; agentctl_stage() { [ $1 = ` + sigpipe + ` ] || echo "` + stageFailed + `$1" >&7; return $1; }; ` + rewritten
}

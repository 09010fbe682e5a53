package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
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

// CheckOptions describe one run of a check.
type CheckOptions struct {
	Line    string
	Answer  string // its stdin
	Timeout time.Duration
	// HeldOut lets it read the files and folders outside the workspace that Line names.
	HeldOut bool
	Env     []string // NAME=value pairs to add
	// Filter, if set, returns a writer that gets the whole output, masked, and is then
	// closed. Only what that passes on to detail is in the result.
	Filter func(detail io.Writer) io.WriteCloser
}

// A CheckResult is what one run of a check showed.
type CheckResult struct {
	Passed bool
	// Detail is the output, masked and clipped. After a failure it also has the line,
	// how it ended, and what the sandbox kept from it.
	Detail string
}

// Check returns a check for an agent. It passes if line, with the answer on its
// stdin, succeeds in the run's workspace within timeout. So must each stage of a
// pipeline that decides the outcome, unless SIGPIPE ends it.
func (s *Shell) Check(
	line string, timeout time.Duration,
) func(ctx context.Context, answer string) (passed bool, detail string, err error) {
	return func(ctx context.Context, answer string) (bool, string, error) {
		result, err := s.RunCheck(ctx, workspace.FromContext(ctx), CheckOptions{Line: line, Answer: answer, Timeout: timeout})
		return result.Passed, result.Detail, err
	}
}

// RunCheck runs a line once in w, and judges it as [Shell.Check] does. A timeout is
// a failure; an error means that the line could not run.
func (s *Shell) RunCheck(ctx context.Context, w *workspace.Workspace, check CheckOptions) (CheckResult, error) {
	if check.HeldOut {
		s = s.widenedFor(w, check.Line)
	}
	runner, err := s.session(w)
	if err != nil {
		return CheckResult{}, err
	}
	env, remove, err := taskinput.Expose(ctx, w)
	if err != nil {
		return CheckResult{}, err
	}
	defer remove()
	check.Env = append(env, check.Env...)

	timed, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	output, reports, err := runner.capture(timed, w, check)
	printed := output + reports
	switch {
	case err == nil && strings.Contains(reports, stageFailed):
		err = errors.New("a pipeline fails if any of its stages does")
	case err == nil:
		return CheckResult{Passed: true, Detail: printed}, nil
	case ctx.Err() == nil && timed.Err() != nil:
		err = errors.New("not finished within " + option.ToolTimeout.String())
	case !errors.As(err, new(*process.ExitError)):
		return CheckResult{}, fmt.Errorf("cannot run the check: %w", err)
	}
	refused := runner.explain(ctx, printed)
	detail := fmt.Sprintf("$ %s\n%s\n[%v]\n%s", check.Line, strings.TrimRight(printed, "\n"), err, refused)
	return CheckResult{Detail: strings.TrimSpace(detail)}, nil
}

// capture runs a check, and returns its output and the reports of failed stages.
func (s *session) capture(ctx context.Context, w *workspace.Workspace, check CheckOptions) (output, reports string, err error) {
	var stdout, stderr clip.Buffer
	var filter io.WriteCloser = unfiltered{&stdout}
	if check.Filter != nil {
		filter = check.Filter(&stdout)
	}
	masked := w.Secrets().Printed(filter)
	line := w.Relocate(check.Line)
	script := reportingEarlyStages(line)
	err = s.Run(ctx, process.Command{
		Args:     chooseShell()(script),
		Env:      check.Env,
		Stdin:    strings.NewReader(strings.TrimRight(check.Answer, "\n") + "\n"),
		Stdout:   masked,
		Stderr:   &stderr,
		Combined: script == line,
	})
	_ = masked.Close() // the output does not decide the verdict
	_ = filter.Close()
	return stdout.String(), stderr.String(), err
}

type unfiltered struct{ io.Writer }

func (unfiltered) Close() error { return nil }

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

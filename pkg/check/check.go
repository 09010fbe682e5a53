package check

import (
	"cmp"
	"context"
	"io"
	"time"

	"agentctl/pkg/change"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/shell"
	"agentctl/pkg/workspace"
)

// Options say how a line is run.
type Options struct {
	// Shell runs it. If it is nil, a confined one with the default options does.
	Shell *shell.Shell
	// Timeout limits one run; 0 means [tools.DefaultTimeout].
	Timeout time.Duration
	// HeldOut sets [change.Check.HeldOut], and lets the line read the files and
	// folders outside the workspace that it names.
	HeldOut bool
}

// Command is [Options.Command] with the default options.
func Command(line string) change.Check { return Options{}.Command(line) }

// Command returns a check that passes if line, with the answer on its stdin, succeeds
// in time. So must each stage of a pipeline that decides the outcome.
func (o Options) Command(line string) change.Check {
	o.Timeout = cmp.Or(o.Timeout, tools.DefaultTimeout)
	if o.Shell == nil {
		o.Shell = shell.New(shell.Options{})
	}
	c := command{Options: o, line: line}
	check := change.Check{Name: line, HeldOut: o.HeldOut, Run: c.run, Prepare: c.prepare, Mounted: o.Shell.Mounted}
	if newSurvey(line, ".", folder{}).dependsOnFiles() {
		check.Dependencies = c.dependencies
	}
	return check
}

type command struct {
	Options
	line string
}

func (c command) run(ctx context.Context, w *workspace.Workspace, answer string) (change.Outcome, error) {
	files := folder{w.Root()}
	found := newSurvey(c.line, w.Dir(), files)

	reporter, err := startReporter(found, w)
	if err != nil {
		return change.Outcome{}, err
	}
	goEnv := found.goUsage.verboseEnv(w.Secrets())
	output := newOutput(found.testOutput, goEnv != nil)
	result, err := c.Shell.RunCheck(ctx, w, shell.CheckOptions{
		Line:    c.line,
		Answer:  answer,
		Timeout: c.Timeout,
		HeldOut: c.HeldOut,
		Env:     append(goEnv, reporter.env...),
		Filter:  func(detail io.Writer) io.WriteCloser { return output.passingTo(detail) },
	})
	reports := reporter.finish()
	if err != nil {
		return change.Outcome{}, err
	}
	outcome := countTests(found, output, reports, newTestFiles(files))
	outcome.Passed = result.Passed
	outcome.Detail = result.Detail
	return outcome, nil
}

func (c command) dependencies(dir string, original change.Files) change.Dependencies {
	return newDependencies(newSurvey(c.line, dir, original))
}

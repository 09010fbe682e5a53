package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/internal/outcome"
	"agentctl/pkg/tools/process"
)

// command returns args as a child that waits for no editor.
func command(args []string) process.Command {
	noEditor := []string{"GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "EDITOR=true", "VISUAL=true"}
	return process.Command{Args: args, Combined: true, Env: noEditor}
}

// run waits for args to end, for at most timeout if that is not 0.
func (s *session) run(ctx context.Context, call *tools.Call, args []string, timeout time.Duration) (tools.Output, error) {
	timed := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		timed, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	kept := &output{workspace: call.Workspace}
	masked := call.Tee(kept)
	var leftovers string
	c := command(args)
	c.Stdout = masked
	c.KilledLeftovers = func() { leftovers = "[Processes that it left running were stopped. To keep one, set background.]" }
	err := s.Run(timed, c)
	_ = masked.Close() // its writer does not fail
	if timed.Err() != nil {
		leftovers = ""
	}

	text := kept.String()
	whereKept := kept.close()
	blocked := s.explain(ctx, text)
	for _, note := range []string{whereKept, leftovers, blocked} {
		text = outcome.JoinLines(text, note)
	}
	switch {
	case err == nil:
		return tools.Text(text), nil
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return tools.Output{}, tools.Errorf(tools.CodeTimeout, "%s", outcome.JoinLines(fmt.Sprint("timed out after ", timeout), text))
	}
	return tools.Output{}, outcome.Failure(text, err)
}

// startupTime is how long a background command is watched, so that the model hears
// of a failure to start.
const startupTime = time.Second

// start leaves args, and whatever they start, running until the run ends or its answer is checked.
func (s *session) start(ctx context.Context, call *tools.Call, args []string) (tools.Output, error) {
	kept := &output{workspace: call.Workspace}
	if err := kept.save(); err != nil {
		return tools.Output{}, fmt.Errorf("cannot keep the command's output: %w", err)
	}
	masked := call.Workspace.Secrets().Printed(kept)
	running, stop := context.WithCancel(context.Background())
	c := command(args)
	c.Stdout = masked
	c.Exited = func(err error) {
		if err == nil { // it may have left a daemon
			<-running.Done()
		}
	}
	ended := make(chan error, 1)
	call.Workspace.Go(func(job context.Context) {
		defer stop()
		select {
		case <-call.RunEnded:
		case <-job.Done():
		case <-running.Done():
		}
	})
	call.Workspace.Go(func(context.Context) {
		defer stop()
		err := s.Run(running, c)
		_ = masked.Close() // its writer does not fail
		if err != nil {
			_, _ = fmt.Fprintf(kept.file, "\n[%v]\n", err)
		}
		kept.close()
		ended <- err
	})

	var err error
	select {
	case <-time.After(startupTime):
	case err = <-ended:
	case <-ctx.Done():
		stop()
		runErr := <-ended
		err = cmp.Or(ctx.Err(), runErr)
	}
	text := kept.String()
	text = outcome.JoinLines(text, s.explain(ctx, text))
	if err != nil {
		return tools.Output{}, outcome.Failure(text, err)
	}
	return tools.Text(outcome.JoinLines(text, "[Started in the background. Its output goes to "+kept.file.Name()+"]")), nil
}

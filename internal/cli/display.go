package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"time"

	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/internal/output"
	"agentctl/internal/telemetry"
	"agentctl/pkg/agent"
	"agentctl/pkg/x/outfile"
)

// readerCheckInterval is how soon a quiet run notices that `head` has left.
const readerCheckInterval = 100 * time.Millisecond

var errStdoutClosed = agent.Errorf(agent.CodeCancelled, "stdout was closed")

// A display is all the places where events are shown. When one of them fails,
// it cancels the work that they come from.
type display struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	std    Streams

	stdout   *output.Writer
	printers []output.Printer
	closers  []func() error
	tracer   *telemetry.Tracer // nil unless runs are exported
}

// newDisplay returns a display on stdout, and the context for the work.
func newDisplay(ctx context.Context, std Streams) (context.Context, *display) {
	ctx, cancel := context.WithCancelCause(ctx)
	d := &display{ctx: ctx, cancel: cancel, std: std}
	d.stdout = d.writeTo("stdout", std.Out)
	go d.watchReader()
	return ctx, d
}

// writeTo returns a Writer to file that d closes, and whose failure cancels the work.
func (d *display) writeTo(name string, file io.Writer) *output.Writer {
	explain := func(err error) error {
		if errors.Is(err, output.ErrAbandoned) {
			return context.Cause(d.ctx)
		}
		return writeError(name, err)
	}
	w := output.NewWriter(d.ctx, file, func(err error) { d.cancel(explain(err)) })
	d.closers = append(d.closers, func() error { return explain(w.Close()) })
	return w
}

// watchReader cancels the work once nobody reads stdout.
func (d *display) watchReader() {
	ticks := time.Tick(readerCheckInterval)
	for {
		select {
		case <-d.ctx.Done():
			return
		case <-ticks:
			if readerGone(d.std.Out) {
				d.cancel(errStdoutClosed)
			}
		}
	}
}

// addFormat prints events on stdout. After an error it prints the default format.
func (d *display) addFormat(format string, stream bool) error {
	v := view(d.std.Out)
	if path := os.Getenv("GITHUB_STEP_SUMMARY"); format == "github" && path != "" {
		// The summary is an extra, which a job can do without.
		if summary, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
			v.Summary = summary
			d.closers = append(d.closers, summary.Close)
		}
	}
	printer, err := output.New(format, stream, d.stdout, v)
	if err != nil {
		printer, _ = output.New("", stream, d.stdout, v)
	}
	d.printers = append(d.printers, printer)
	return err
}

// openLog opens --log, and empties it unless appends is set. A failure to write it cancels the work.
func (d *display) openLog(s config.Settings, appends bool) (*output.Writer, error) {
	path := s.Output.Log
	file, err := input.Interruptible(d.ctx, func() (*outfile.File, error) {
		return outfile.Open(path, outfile.Kind{Name: "a log of events", Start: `{"type":"run_start"`})
	})
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return nil, fmt.Errorf("--log: %w; check the path", err)
	} else if err != nil {
		return nil, fmt.Errorf("--log: %w", err)
	}
	if isExposed(s, path) {
		file.Keep()
	}
	log := d.writeTo(path, file)
	d.closers = append(d.closers, func() error { return writeError(path, file.Close()) })
	if appends {
		return log, writeError(path, file.DropPartLine())
	}
	return log, writeError(path, file.Replace())
}

// addProgress must come before addFormat, to clear its line for the answer.
func (d *display) addProgress(transient bool) {
	v := view(d.std.Err)
	v.Terminal = v.Terminal && transient
	d.printers = append(d.printers, output.NewProgress(d.std.stderr(d.ctx), v))
}

// addDiagnostics prints errors and warnings on stderr.
func (d *display) addDiagnostics() {
	d.printers = append(d.printers, output.NewDiagnostics(afterStdout{d}))
}

// afterStdout is stderr, kept in order with a stdout on the same terminal.
type afterStdout struct{ *display }

func (a afterStdout) Write(p []byte) (int, error) {
	if errors.Is(context.Cause(a.ctx), errStdoutClosed) {
		return 0, io.ErrClosedPipe // leave as silently as cat does
	}
	if view(a.std.Out).Terminal {
		_ = a.stdout.Flush() // close reports it
	}
	return a.std.stderr(a.ctx).Write(p)
}

// Print implements output.Printer.
func (d *display) Print(event agent.Event) {
	for _, printer := range d.printers {
		printer.Print(event)
	}
}

// show prints a run, and returns its failure.
func (d *display) show(events iter.Seq[agent.Event]) (failure error) {
	for event := range events {
		d.trace("", event)
		d.Print(event)
		if done, ok := event.(*agent.Done); ok {
			failure = done.Result.Err()
		}
	}
	return failure
}

// close waits for the output, and returns the command's outcome: that of the
// work, unless it succeeded and its output was lost.
func (d *display) close(work error) error {
	defer d.cancel(nil)
	defer d.endTracing()
	var lost error
	for _, closer := range d.closers {
		err := closer()
		lost = cmp.Or(lost, err)
	}
	wasCancelledByReader := work != nil && errors.Is(context.Cause(d.ctx), errStdoutClosed)
	if wasCancelledByReader || errors.Is(lost, errStdoutClosed) {
		return errStdoutClosed
	}
	return cmp.Or(work, lost)
}

// openSharedLog is openLog for batch and serve. It refuses a log that is also in, stdout or one of needed.
func (d *display) openSharedLog(s config.Settings, appends bool, in *os.File, needed ...string) (*output.Writer, error) {
	if err := refuseOverwrite(s, []*os.File{in, d.std.Out}, needed...); err != nil {
		return nil, err
	}
	return d.openLog(s, appends)
}

package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/config"
	"agentctl/internal/output"
	"agentctl/internal/server"
	"agentctl/pkg/agent"
)

// serveOptions are the flags that only serve has.
type serveOptions struct {
	server.Options
	listen string
	budget float64
}

func (o *serveOptions) declare(f *pflag.FlagSet) {
	f.StringVar(&o.listen, "listen", "127.0.0.1:8080", "listen on `HOST:PORT`; port 0 picks a free one")
	f.IntVar(&o.MaxRuns, "max-runs", server.DefaultMaxRuns, "answer 429 while `N` runs are under way")
	f.StringSliceVar(&o.AllowOrigins, "allow-origin", nil, "let in the pages of `ORIGIN`, such as https://example.com (repeatable)")
	f.Float64Var(&o.budget, "budget", 0, "spend at most this many `DOLLARS` on all runs")
}

func (o *serveOptions) validate(s config.Settings) error {
	return cmp.Or(
		s.Sources.Positive("max-runs", float64(o.MaxRuns)),
		s.Sources.Positive("budget", o.budget),
		refuseWhatIsForOneRun(s),
	)
}

func newServeCommand(flags *config.Flags, std Streams) *cobra.Command {
	var options serveOptions
	cmd := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Offer runs over HTTP, streamed as Server-Sent Events",
		Long: `Offer runs over HTTP. The flags fix the model, tools and limits; a request
chooses only the task. Calls need the bearer token in AGENTCTL_TOKEN; if that
is not set, one is made and printed.`,
		Example: `  AGENTCTL_TOKEN=secret agentctl serve --tools calculator
  curl -N localhost:8080/runs -H 'Authorization: Bearer secret' \
    -H 'Accept: text/event-stream' -d '{"task": "Calculate (3 + 4) * 5"}'`,
		Args: noSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := flags.Load(cmd)
			if err != nil {
				return err
			}
			if err := options.validate(s); err != nil {
				return err
			}
			// Not newDisplay: a server outlives the reader of a stdout that it does not use.
			d := &display{std: std}
			d.ctx, d.cancel = context.WithCancelCause(cmd.Context())
			return d.close(serve(d.ctx, d, s, options))
		},
	}
	addFlagGroups(cmd, config.NewGroup("Server", options.declare), flags.Output, flags.Input)
	addAgentFlags(cmd, flags)
	addFlagsToRefuse(cmd, flags)
	return cmd
}

func serve(ctx context.Context, d *display, s config.Settings, options serveOptions) error {
	setup := d.std.newSetup(s)
	defer setup.Close()
	attached, err := setup.BuildForMany(ctx)
	if err != nil {
		return err
	}
	options.Attached = attached
	options.Workspace = setup.Workspace
	options.Budget = agent.NewBudget(options.budget)
	if err := options.Budget.CanCount(setup.Config); err != nil {
		return err
	}
	a, err := agent.New(setup.Config)
	if err != nil {
		return err
	}

	d.addTracing()
	watcher := &runWatcher{display: d, verbose: s.Output.Verbose && !s.Output.Quiet}
	token, given := os.LookupEnv("AGENTCTL_TOKEN")
	if !given {
		token = rand.Text()
	}
	options.Token = strings.TrimSpace(token)
	options.Observe = watcher.observe
	options.ErrorLog = log.New(d.std.stderr(ctx), "agentctl: ", 0)
	service, err := server.New(a, options.Options)
	if err != nil {
		return err
	}

	if options.listen == "" { // which would mean every interface
		return usageErrorf("--listen is empty; give HOST:PORT, or leave it out")
	}
	listener, err := net.Listen("tcp", options.listen)
	if err != nil {
		return fmt.Errorf("%w; give another HOST:PORT with --listen", err)
	}
	defer listener.Close()
	if err := watcher.open(s); err != nil {
		return err
	}
	if !given {
		d.std.complain(ctx, "token: "+token)
	}
	d.std.complain(ctx, "listening on http://"+listener.Addr().String())
	return service.Serve(ctx, listener)
}

// A runWatcher shows a server's operator what its runs do.
type runWatcher struct {
	*display
	verbose bool
	copies  []eventCopy
}

// An eventCopy is a place that gets all events.
type eventCopy struct {
	to    *output.Writer
	isLog bool
}

func (w *runWatcher) open(s config.Settings) error {
	if s.Output.Stream {
		w.copies = append(w.copies, eventCopy{to: w.writeTo("stdout", w.std.Out)})
	}
	if s.Output.Log == "" {
		return nil
	}
	log, err := w.openSharedLog(s, false, w.std.In)
	w.copies = append(w.copies, eventCopy{to: log, isLog: true})
	return err
}

func (w *runWatcher) observe(event agent.Event) {
	w.trace("", event)
	for _, out := range w.copies {
		shown := event
		if out.isLog {
			shown = agent.Masked(event)
		}
		_, _ = out.to.Write(append(output.AppendEvent(nil, shown), '\n')) // a failure stops the server
	}
	if warning, ok := output.WarningIn(event); ok {
		w.std.complain(w.ctx, event.Head().RunID+": warning: "+warning)
	}
	if event, ok := event.(*agent.Done); ok {
		result := event.Result
		if result.Status != agent.StatusCompleted && result.Status != agent.StatusCancelled {
			w.std.complain(w.ctx, event.RunID+": "+string(result.Error))
		} else if w.verbose {
			w.std.complain(w.ctx, fmt.Sprintf("%s: %s after %d ms", event.RunID, result.Status, result.Duration))
		}
	}
}

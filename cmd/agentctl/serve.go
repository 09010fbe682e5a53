package main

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

	"agentctl/internal/batch"
	"agentctl/internal/output"
	"agentctl/internal/server"
	"agentctl/pkg/agent"
)

type serveFlags struct {
	server.Options
	listen string
	budget float64
}

func newServeCommand(s *settings, std streams) *cobra.Command {
	var flags serveFlags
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
			err := s.load(cmd)
			if err = cmp.Or(err, s.positive("max-runs", float64(flags.MaxRuns)), s.positive("budget", flags.budget)); err != nil {
				return err
			}
			// Not newDisplay: a server outlives the reader of a stdout that it does not use.
			d := &display{std: std}
			d.ctx, d.cancel = context.WithCancelCause(cmd.Context())
			return d.close(serve(d.ctx, d, s, flags))
		},
	}
	var group *pflag.FlagSet
	f := newFlagGroup("Server", &group)
	f.StringVar(&flags.listen, "listen", "127.0.0.1:8080", "listen on `HOST:PORT`; port 0 picks a free one")
	f.IntVar(&flags.MaxRuns, "max-runs", server.DefaultMaxRuns, "answer 429 while `N` runs are under way")
	f.StringSliceVar(&flags.AllowOrigins, "allow-origin", nil, "let in the pages of `ORIGIN`, such as https://example.com (repeatable)")
	f.Float64Var(&flags.budget, "budget", 0, "start no run once all runs have cost this many `DOLLARS`")
	addFlagGroups(cmd, group, s.outputFlags, s.inputFlags)
	s.addAgentFlags(cmd)
	return cmd
}

func serve(ctx context.Context, d *display, s *settings, flags serveFlags) error {
	u := newSetup(s, d.std)
	defer u.close()
	attached, err := u.buildForMany(ctx)
	if err != nil {
		return err
	}
	meter, err := batch.NewMeter(&u.config, flags.budget)
	if err != nil {
		return err
	}
	if len(s.protect) > 0 { // otherwise the operator's own use of git would call for a restart
		batch.HoldToFirst(&u.config.Protect)
	}
	a, err := agent.New(u.config)
	if err != nil {
		return err
	}

	watcher := &runWatcher{display: d, verbose: s.verbose && !s.quiet}
	token, given := os.LookupEnv("AGENTCTL_TOKEN")
	if !given {
		token = rand.Text()
	}
	options := flags.Options
	options.Token, options.Admit, options.Observe = strings.TrimSpace(token), meter.Admit, watcher.observe
	options.Attach = func(task agent.Task) agent.Task { return batch.Attach(task, attached) }
	options.ErrorLog = log.New(d.std.stderr(ctx), "agentctl: ", 0)
	service, err := server.New(a, options)
	if err != nil {
		return err
	}

	if flags.listen == "" { // which would mean every interface
		return usageErrorf("--listen is empty; give HOST:PORT, or leave it out")
	}
	listener, err := net.Listen("tcp", flags.listen)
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
	copies  []*output.Writer // of all events
}

func (w *runWatcher) open(s *settings) error {
	if s.stream {
		w.copies = append(w.copies, w.writeTo("stdout", w.std.out))
	}
	if s.log == "" {
		return nil
	}
	log, err := s.openSharedLog(w.display, w.std.in)
	w.copies = append(w.copies, log)
	return err
}

func (w *runWatcher) observe(event agent.Event) {
	for _, out := range w.copies {
		_, _ = out.Write(append(output.AppendEvent(nil, event), '\n')) // a failure stops the server
	}
	switch event := event.(type) {
	case *agent.Warning:
		w.std.complain(w.ctx, event.RunID+": warning: "+event.Warning)
	case *agent.Done:
		result := event.Result
		if result.Status != agent.StatusCompleted && result.Status != agent.StatusCancelled {
			w.std.complain(w.ctx, event.RunID+": "+string(result.Error))
		} else if w.verbose {
			w.std.complain(w.ctx, fmt.Sprintf("%s: %s after %d ms", event.RunID, result.Status, result.Duration))
		}
	}
}

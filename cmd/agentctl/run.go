package main

import (
	"cmp"
	"context"
	"iter"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"agentctl/internal/input"
	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

func newRunCommand(s *settings, std streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [TASK...]",
		Short: "Run the agent on one task",
		Long: `Run the agent on one task: the arguments, then whatever is piped in.
Print the answer, or with --stream one JSON event a line.`,
		Example: `  agentctl run --stream --tools calculator "Calculate (3 + 4) * 5"
  git diff | agentctl run -f - "Write a commit message for this diff"
  agentctl run --schema verdict.json -f build.log "Why did it fail?" | jq .
  agentctl run --tools write,shell --until 'go test ./...' \
    --protect '**/*_test.go' "Fix the build"`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return run(cmd, args, s, std) },
	}
	s.addRunFlags(cmd)
	s.addCompletions(cmd)
	return cmd
}

func (s *settings) addRunFlags(cmd *cobra.Command) {
	addFlagGroups(cmd, s.outputFlags, s.inputFlags, s.modelFlags, s.promptFlags,
		s.toolFlags, s.limitFlags, s.checkFlags, s.stateFlags, s.configFlags)
}

func run(cmd *cobra.Command, args []string, s *settings, std streams) error {
	ctx, err := cmd.Context(), s.load(cmd)
	if s.timeout > 0 { // from here, so that it covers the wait for stdin
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.timeout,
			agent.Errorf(agent.CodeTimeout, "the run was not finished after %s; raise --timeout", s.timeout))
		defer cancel()
	}
	ctx, d := newDisplay(ctx, std)
	err = cmp.Or(err, s.arrange(d))

	state := &savedState{setup: newSetup(s, std)}
	defer state.close()
	var events iter.Seq[agent.Event]
	if err == nil {
		events, err = prepare(ctx, state, args)
	}
	if err != nil {
		events = agent.Abort(ctx, state.config, coded(err))
	}
	failure := reported(d.show(events))
	return d.close(cmp.Or(failure, state.finish()))
}

// arrange gives d the outputs that the settings ask for.
func (s *settings) arrange(d *display) error {
	onTerminal := view(d.std.err).Terminal
	if !s.quiet && (s.verbose || onTerminal && !s.stream) {
		d.addProgress(!s.stream)
	}
	err := d.addFormat(s.format, s.stream)
	if shownAlready := err == nil && s.format == "pretty" && onTerminal && view(d.std.out).Terminal; !shownAlready {
		d.addDiagnostics()
	}
	if clash := s.refuseOverwrite([]*os.File{d.std.in, d.std.out}); clash != nil || s.log == "" {
		return cmp.Or(err, clash)
	}
	log, unopened := d.openLog(s.log)
	if unopened == nil {
		d.printers = append(d.printers, output.NewNDJSON(log))
	}
	return cmp.Or(err, unopened)
}

// prepare builds the agent while the task is still being read.
func prepare(ctx context.Context, state *savedState, args []string) (iter.Seq[agent.Event], error) {
	sources := input.Sources{Args: args, Files: state.files, OnSlowStdin: func() {
		state.std.complain(ctx, "still waiting for stdin; pass -n if no input is coming")
	}}
	// As with --system-file /dev/stdin, a flag may have taken stdin for itself.
	taken := slices.ContainsFunc(state.filesRead(), func(path string) bool { return isFile(path, state.std.in) })
	if !state.noStdin && !taken {
		sources.Stdin = state.std.in
	}
	reading := input.Start(sources.Task)

	if err := state.build(ctx, state.findModels); err != nil {
		return nil, err
	}
	state.config.Timeout = 0 // ctx has it
	state.config.IrrevocableTokens = state.stream && state.format == "text"
	a, err := agent.New(state.config)
	if err != nil {
		return nil, err
	}
	task, err := input.Await(ctx, reading)
	if err != nil {
		return nil, err
	}
	task.Warnings = append(task.Warnings, state.warnings...)
	if err := state.begin(&task); err != nil {
		return nil, err
	}
	return a.Stream(ctx, task), nil
}

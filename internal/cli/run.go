package cli

import (
	"cmp"
	"context"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentctl/internal/assemble"
	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/x/timeout"
)

// commonRunFlags are the flags that most jobs need, in the order of docs/guide.md.
const commonRunFlags = "model file schema tools workspace stream format until timeout allow-host max-cost continue"

func newRunCommand(flags *config.Flags, std Streams) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [TASK...]",
		Short: "Run the agent on one task",
		Long: `Run the agent on one task: the arguments, then whatever is piped in.
Print the answer, or with --stream one JSON event a line.`,
		Example: `  agentctl run --stream --tools calculator "Calculate (3 + 4) * 5"
  git diff | agentctl run -f - "Write a commit message for this diff"
  agentctl run --schema verdict.json -f build.log "Why did it fail?" | jq .
  agentctl run --tools write,shell --until 'go test ./...' "Fix the build"`,
		Annotations:       map[string]string{commonKey: commonRunFlags},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return run(cmd, args, flags, std) },
	}
	addRunFlags(cmd, flags)
	return cmd
}

func addRunFlags(cmd *cobra.Command, flags *config.Flags) {
	addFlagGroups(cmd, flags.Output, flags.Input, flags.Model, flags.Prompt,
		flags.Tools, flags.Limits, flags.Checks, flags.Work, flags.State, flags.ConfigFiles)
}

func run(cmd *cobra.Command, args []string, flags *config.Flags, std Streams) error {
	ctx := cmd.Context()
	s, err := flags.Load(cmd)
	if err == nil && s.State.Continue != "" {
		s, err = inWorkspaceOfRun(s)
	}
	args, more := input.SplitPattern(args, s.Input.Files)
	s.Input.Files = slices.Concat(s.Input.Files, more)
	if s.Limits.Timeout > 0 { // from here, so that it covers the wait for stdin
		var cancel context.CancelFunc
		ctx, cancel = timeout.With(ctx, s.Limits.Timeout,
			agent.Errorf(agent.CodeTimeout, "the run was not finished after %s; raise --timeout", s.Limits.Timeout))
		defer cancel()
	}
	ctx, d := newDisplay(ctx, std)
	outputErr := d.addOutputs(s) // even after an error, which they are to show
	err = cmp.Or(err, outputErr)
	d.addTracing()

	setup := std.newSetup(s)
	defer setup.Close()
	var events iter.Seq[agent.Event]
	if err == nil {
		events, err = prepare(ctx, setup, s, args, std)
	}
	if err != nil {
		task := agent.Task{Title: strings.Join(args, " "), Workspace: setup.Workspace}
		events = agent.Abort(ctx, setup.Config, task, coded(err))
	}
	failure := reported(d.show(events))
	recordErr := setup.Finish()
	return d.close(cmp.Or(failure, recordErr))
}

// inWorkspaceOfRun returns the settings for --continue: by default it works where that run did.
func inWorkspaceOfRun(s config.Settings) (config.Settings, error) {
	kept, result, err := findRun(s.Tools.Workspace, s.State.Continue)
	if err != nil {
		return s, err
	}
	s.State.Continue = kept.ID
	if !s.Sources.Named("workspace") {
		s.Tools.Workspace = result.Workspace()
	}
	return s, nil
}

// addOutputs gives d the outputs that the settings ask for. It adds all that it can, and
// returns the first error.
func (d *display) addOutputs(s config.Settings) error {
	errIsTerminal := view(d.std.Err).Terminal
	wantsProgress := s.Output.Verbose || errIsTerminal && !s.Output.Stream
	if wantsProgress && !s.Output.Quiet {
		d.addProgress(!s.Output.Stream)
	}
	formatErr := d.addFormat(s.Output.Format, s.Output.Stream)
	isPretty := formatErr == nil && s.Output.Format == "pretty"
	viewShowsErrors := isPretty && errIsTerminal && view(d.std.Out).Terminal
	if !viewShowsErrors {
		d.addDiagnostics()
	}
	d.addActionResult()
	logErr := d.addLog(s)
	return cmp.Or(formatErr, logErr)
}

// addLog checks that the run's files are distinct, and then opens --log if that is given.
func (d *display) addLog(s config.Settings) error {
	if err := refuseOverwrite(s, []*os.File{d.std.In, d.std.Out}); err != nil {
		return err
	}
	if s.Output.Log == "" {
		return nil
	}
	log, err := d.openLog(s, false)
	if err != nil {
		return err
	}
	d.printers = append(d.printers, output.NewLog(log))
	return nil
}

// prepare builds the agent while the task is still being read.
func prepare(
	ctx context.Context, setup *assemble.Setup, s config.Settings, args []string, std Streams,
) (iter.Seq[agent.Event], error) {
	sources := input.Sources{
		Args:        args,
		Files:       s.Input.Files,
		Encoding:    s.Input.Encoding,
		OnSlowStdin: func() { std.complain(ctx, "still waiting for stdin; pass -n if no input is coming") },
	}
	// As with --system-file /dev/stdin, a flag may have taken stdin for itself.
	taken := slices.ContainsFunc(s.FilesRead(), func(path string) bool { return isFile(path, std.In) })
	if !s.Input.NoStdin && !taken {
		sources.Stdin = std.In
	}
	reading := input.Start(sources.Task)

	if err := setup.BuildForOne(ctx); err != nil {
		return nil, err
	}
	setup.Config.Timeout = 0 // ctx has it
	setup.Config.IrrevocableTokens = s.Output.Stream && s.Output.Format == "text"
	a, err := agent.New(setup.Config)
	if err != nil {
		return nil, err
	}
	task, err := reading.Await(ctx)
	if err != nil {
		return nil, err
	}
	task.Title = strings.Join(args, " ")
	task.Warnings = append(task.Warnings, setup.Warnings...)
	if err := setup.Begin(ctx, &task); err != nil {
		return nil, err
	}
	return a.Stream(ctx, task), nil
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/batch"
	"agentctl/internal/input"
	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

func newBatchCommand(s *settings, std streams) *cobra.Command {
	var options batch.Options
	cmd := &cobra.Command{
		Use:   "batch [flags] [FILE]",
		Short: "Run the agent on many tasks, one a line",
		Long: `Run the agent on each line of FILE or stdin: plain text, or {"id": …, "task": …}.
Print one JSON result a line. Limits are for each run.`,
		Example: `  agentctl batch tasks.txt | jq -r .output
  agentctl batch --task "Label this ticket" --schema label.json \
    -j 32 --budget 5 -o labels.ndjson tickets.ndjson`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := s.load(cmd); err != nil {
				return err
			}
			ctx, d := newDisplay(cmd.Context(), std)
			return d.close(runBatch(ctx, d, s, options, args))
		},
	}
	var group *pflag.FlagSet
	f := newFlagGroup("Batch", &group)
	f.StringVar(&options.Instruction, "task", "", "put `TEXT` before each line, which may then be any JSON or text")
	f.StringVarP(&options.StorePath, "output", "o", "", "store results in `FILE`, and skip the ids that are completed there")
	f.IntVarP(&options.Jobs, "jobs", "j", batch.DefaultJobs, "have `N` runs under way at once")
	f.Float64Var(&options.Rate, "rate", 0, "send at most `N` requests a minute")
	f.Float64Var(&options.Budget, "budget", 0, "start no run once the batch has cost this many `DOLLARS`")
	f.BoolVar(&options.KeepOrder, "keep-order", false, "print results in the order of the input")
	f.Var(&options.Shard, "shard", "take only share `I/N` of the ids, with I from 0")
	addFlagGroups(cmd, group, s.outputFlags, s.inputFlags)
	s.addAgentFlags(cmd)
	return cmd
}

func runBatch(ctx context.Context, d *display, s *settings, options batch.Options, args []string) error {
	if err := s.validateBatch(options); err != nil {
		return err
	}
	tasks, err := openTasks(ctx, d.std, s, args)
	if err != nil {
		return err
	}
	if tasks != d.std.in {
		defer tasks.Close()
	}
	if err := refuseStdoutInto(d.std.out, tasks, options.StorePath); err != nil {
		return err
	}
	u := newSetup(s, d.std)
	defer u.close()
	if options.Attached, err = u.buildForMany(ctx); err != nil {
		return err
	}
	if u.granted("write") {
		workspace, _ := filepath.EvalSymlinks(u.runner.Dir) // it has been opened
		u.config.Policy.Deny = slices.Concat(u.config.Policy.Deny, rulesAgainstWriting(workspace, options.StorePath))
	}

	var width func() int
	if view(d.std.err).Terminal {
		width = func() int { return cmp.Or(view(d.std.err).Width, 80) }
	}
	bar := batch.NewBar(d.std.stderr(ctx), width)
	options.Stream, options.Print = s.stream, printTo(d.stdout, "stdout")
	if view(d.std.out).Terminal {
		options.Print = printTo(bar.Above(interruptible{ctx, d.std.out}), "stdout")
	}
	options.Complain = func(message string) { output.Diagnose(bar.Above(d.std.stderr(ctx)), message) }

	// The log is opened last, so that a batch that is locked out leaves it alone.
	var log *output.Writer
	if s.log != "" {
		options.Log = func(line []byte) error { return printTo(log, s.log)(line) }
	}
	b, err := batch.New(u.config, options)
	if err != nil {
		return err
	}
	defer b.Close()
	if s.log != "" {
		if log, err = s.openSharedLog(d, tasks, options.StorePath); err != nil {
			return err
		}
	}
	if !s.quiet && (s.verbose || width != nil) {
		defer bar.Show(b.Tally)()
	}
	return b.Run(ctx, tasks)
}

func (s *settings) validateBatch(options batch.Options) error {
	// An unset shell variable must not change what the batch does.
	if s.isSet("task") && strings.TrimSpace(options.Instruction) == "" {
		return usageErrorf("--task is empty; give it a value, or leave it out")
	}
	if s.isSet("output") && (options.StorePath == "" || options.StorePath == "-") {
		return usageErrorf("-o needs a file; name one, or leave it out to print the results")
	}
	return cmp.Or(s.positive("jobs", float64(options.Jobs)), s.positive("rate", options.Rate), s.positive("budget", options.Budget))
}

func openTasks(ctx context.Context, std streams, s *settings, args []string) (*os.File, error) {
	switch {
	case len(args) > 1:
		return nil, usageErrorf("batch reads one file; join several with cat, and give an instruction with --task")
	case len(args) == 0 && (s.noStdin || view(std.in).Terminal):
		return nil, usageErrorf("there are no tasks; name a file with one a line, or pipe them in")
	case len(args) == 0 || args[0] == "-":
		return std.in, nil
	}
	if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
		return nil, usageErrorf("%s is a folder; name a file with one task a line", args[0])
	}
	file, err := input.Await(ctx, input.Start(func() (*os.File, error) { return os.Open(args[0]) }))
	if err != nil {
		return nil, fmt.Errorf("%w; name a file with one task a line", err)
	}
	return file, nil
}

// refuseStdoutInto keeps results from being read as tasks, or stored twice.
func refuseStdoutInto(stdout, tasks *os.File, storePath string) error {
	in, _ := tasks.Stat() // SameFile is false for what is missing
	out, _ := stdout.Stat()
	switch {
	case os.SameFile(in, out) && out.Mode().IsRegular():
		return usageErrorf("stdout is the file of tasks; send the results elsewhere")
	case isFile(storePath, stdout):
		return usageErrorf("stdout is the file of -o; send it elsewhere, or leave out -o")
	}
	return nil
}

// buildForMany is build for batch and serve. It returns what -f adds to each task.
func (u *setup) buildForMany(ctx context.Context) (attached agent.Task, err error) {
	// A config file that run shares may well have another format.
	if u.sources["format"].name == fromFlag && u.format != "json" && u.format != "ndjson" {
		return attached, usageErrorf("--format=%s is for one run; pipe the events of --stream into `agentctl render`", u.format)
	}
	if slices.Contains(u.files, "-") {
		return attached, usageErrorf("-f - is for one run; name a file to attach to every task")
	}
	if attached, err = input.Await(ctx, input.Start(input.Sources{Files: u.files}.Task)); err != nil {
		return attached, err
	}
	err = u.build(ctx, u.addModels)
	attached.Warnings = append(attached.Warnings, u.warnings...)
	return attached, err
}

// openSharedLog opens --log for many runs, unless it is a file that is needed.
func (s *settings) openSharedLog(d *display, in *os.File, needed ...string) (*output.Writer, error) {
	if err := s.refuseOverwrite([]*os.File{in, d.std.out}, needed...); err != nil {
		return nil, err
	}
	return d.openLog(s.log)
}

func printTo(w io.Writer, name string) func(line []byte) error {
	return func(line []byte) error {
		_, err := w.Write(line)
		return writeError(name, err)
	}
}

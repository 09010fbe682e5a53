package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentctl/internal/assemble"
	"agentctl/internal/batch"
	"agentctl/internal/config"
	"agentctl/internal/input"
	"agentctl/internal/output"
)

// batchOptions are the flags that only batch has.
type batchOptions struct{ batch.Options }

func (o *batchOptions) declare(f *pflag.FlagSet) {
	f.StringVar(&o.Instruction, "task", "", "put `TEXT` before each line or row, which may then hold anything")
	f.StringVar(&o.Template, "template", "", "make each task from `TEXT` with {{field}} in it; -f and -C take these too")
	f.StringVar((*string)(&o.InputFormat), "input-format", "",
		"the `FORMAT` of the tasks: csv, tsv, json or lines (default by the file's name)")
	f.StringVar(&o.IDColumn, "id-column", "", "the `NAME` of the column or field with each task's id (default id)")
	f.StringVarP(&o.StorePath, "output", "o", "",
		"store results in a `FILE`, or a DIR/ that shards share, and skip the ids that are completed there")
	f.BoolVar(&o.NoRun, "no-run", false, "print what -o holds for each task, and run none")
	f.IntVarP(&o.Jobs, "jobs", "j", batch.DefaultJobs, "have `N` runs under way at once")
	f.Float64Var(&o.Rate, "rate", 0, "send at most `N` requests a minute, over all shards")
	f.Float64Var(&o.Budget, "budget", 0, "spend at most this many `DOLLARS` on the whole batch, over all shards")
	f.BoolVar(&o.KeepOrder, "keep-order", false, "print results in the order of the input")
	f.Var(&o.Shard, "shard", "take only share `I/N` of the ids, with I from 0")
}

func (o *batchOptions) validate(s config.Settings) error {
	if s.Sources.Has("output") && (o.StorePath == "" || o.StorePath == "-") {
		return usageErrorf("-o needs a file; name one, or leave it out to print the results")
	}
	if s.Sources.Has("input-format") {
		if err := config.OneOf("--input-format", string(o.InputFormat), inputFormats()); err != nil {
			return err
		}
	}
	return cmp.Or(
		s.Sources.NotEmpty("task", o.Instruction),
		s.Sources.NotEmpty("template", o.Template),
		s.Sources.NotEmpty("id-column", o.IDColumn),
		s.Sources.Positive("jobs", float64(o.Jobs)),
		s.Sources.Positive("rate", o.Rate),
		s.Sources.Positive("budget", o.Budget),
		refuseWhatIsForOneRun(s, batch.ReportFormats()...),
	)
}

func inputFormats() []string {
	return []string{string(batch.CSV), string(batch.TSV), string(batch.JSON), string(batch.Lines)}
}

// takePlaceholders moves what differs from task to task out of s, and returns the rest.
func (o *batchOptions) takePlaceholders(s config.Settings) config.Settings {
	var shared []string
	for _, path := range s.Input.Files {
		if batch.HasPlaceholder(path) {
			o.Files = append(o.Files, path)
		} else {
			shared = append(shared, path)
		}
	}
	s.Input.Files = shared
	if batch.HasPlaceholder(s.Tools.Workspace) {
		o.Folder = s.Tools.Workspace
	}
	return s
}

func newBatchCommand(flags *config.Flags, std Streams) *cobra.Command {
	var options batchOptions
	cmd := &cobra.Command{
		Use:   "batch [flags] [FILE]",
		Short: "Run the agent on many tasks: lines, the rows of a table, or a JSON array",
		Long: `Run the agent on each line of FILE or stdin (plain text, or {"id": …, "task": …}),
each row of a CSV or TSV file, or each item of a JSON array. Print one JSON result
a line, a table or a JUnit report. Limits are for each run.`,
		Example: `  agentctl batch tasks.txt | jq -r .output
  agentctl batch --template 'Label this ticket: {{text}}' --schema label.json \
    -j 32 --budget 5 -o labels.ndjson --format=csv tickets.csv >labelled.csv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := flags.Load(cmd)
			if err != nil {
				return err
			}
			ctx, d := newDisplay(cmd.Context(), std)
			return d.close(runBatch(ctx, d, s, options, args))
		},
	}
	addFlagGroups(cmd, config.NewGroup("Batch", options.declare), flags.Output, flags.Input)
	addAgentFlags(cmd, flags)
	addFlagsToRefuse(cmd, flags)
	offerValues(cmd, "input-format", inputFormats)
	return cmd
}

func runBatch(ctx context.Context, d *display, s config.Settings, options batchOptions, args []string) error {
	if err := options.validate(s); err != nil {
		return err
	}
	tasks, err := openTasks(ctx, d.std, s, args)
	if err != nil {
		return err
	}
	if tasks != d.std.In {
		defer tasks.Close()
	}
	if err := refuseStdoutInto(d.std.Out, tasks, options.StorePath); err != nil {
		return err
	}
	if len(args) > 0 {
		options.InputFormat = cmp.Or(options.InputFormat, batch.FormatOf(args[0]))
	}
	if slices.Contains(batch.ReportFormats(), s.Output.Format) {
		options.Report = s.Output.Format
	}
	options.Encoding = s.Input.Encoding
	setup := d.std.newSetup(options.takePlaceholders(s), batch.StoreFiles(options.StorePath)...)
	defer setup.Close()
	if err := options.build(ctx, setup); err != nil {
		return err
	}
	bar := options.showOn(ctx, d, s)

	// The log is opened last, so that a batch that is locked out leaves it alone.
	var log *output.Writer
	if s.Output.Log != "" {
		options.Log = func(line []byte) error { return printTo(log, s.Output.Log)(line) }
	}
	b, err := batch.New(setup.Config, options.Options)
	if err != nil {
		return err
	}
	defer b.Close()
	if s.Output.Log != "" {
		if err := b.RefuseAmongResults(s.Output.Log); err != nil {
			return err
		}
		log, err = d.openSharedLog(s, b.Resumes(), tasks, batch.StoreFiles(options.StorePath)...)
		if err != nil {
			return err
		}
	}
	hideBar := func() {}
	if !s.Output.Quiet && (s.Output.Verbose || view(d.std.Err).Terminal) {
		hideBar = bar.Show(b.Tally)
	}
	err = b.Run(ctx, tasks)
	hideBar()
	if err == nil && !s.Output.Quiet && len(s.Work.Escalate) > 0 { // a failure's own line has the summary
		d.std.complain(ctx, b.Summary())
	}
	return err
}

// build builds the config that the tasks share, and gives o its attachments and workspace.
func (o *batchOptions) build(ctx context.Context, setup *assemble.Setup) (err error) {
	setup.UndoTogether("batch_" + strings.ToLower(rand.Text()[:12]))
	if o.Folder != "" {
		setup.LeaveWorkspaceToTasks()
	}
	if o.NoRun {
		setup.CallNoModel()
	}
	o.Attached, err = setup.BuildForMany(ctx)
	o.Workspace = setup.Workspace
	o.OpenWorkspace = setup.OpenWorkspace
	return err
}

// showOn sends the batch's results, messages and spans to d. It returns the progress bar,
// above which all of those are printed.
func (o *batchOptions) showOn(ctx context.Context, d *display, s config.Settings) *batch.Bar {
	var width func() int
	if view(d.std.Err).Terminal {
		width = func() int { return cmp.Or(view(d.std.Err).Width, 80) }
	}
	bar := batch.NewBar(d.std.stderr(ctx), width)
	o.Stream = s.Output.Stream
	o.Print = printTo(d.stdout, "stdout")
	if view(d.std.Out).Terminal {
		show := printTo(bar.Above(interruptible{ctx, d.std.Out}), "stdout")
		o.Print = func(text []byte) error { return show(withoutControls(text)) }
	}
	d.addTracing()
	o.Observe = d.trace
	o.Complain = func(message string) { output.Diagnose(bar.Above(d.std.stderr(ctx)), message) }
	return bar
}

// openTasks returns the file that args name, or stdin.
func openTasks(ctx context.Context, std Streams, s config.Settings, args []string) (*os.File, error) {
	switch {
	case len(args) > 1:
		return nil, usageErrorf("batch reads one file; join several with cat, and give an instruction with --task")
	case len(args) == 0 && (s.Input.NoStdin || view(std.In).Terminal):
		return nil, usageErrorf("there are no tasks; name a file with one a line, or pipe them in")
	case len(args) == 0 || args[0] == "-":
		return std.In, nil
	}
	if info, err := os.Stat(args[0]); err == nil && info.IsDir() {
		return nil, usageErrorf("%s is a folder; name a file with one task a line", args[0])
	}
	file, err := input.Interruptible(ctx, func() (*os.File, error) { return os.Open(args[0]) })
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

func printTo(w io.Writer, name string) func(line []byte) error {
	return func(line []byte) error {
		_, err := w.Write(line)
		return writeError(name, err)
	}
}

package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/workspace"
)

// DefaultJobs is what the zero value of Options.Jobs stands for.
const DefaultJobs = 8

// With KeepOrder, each job may get this many tasks ahead of the slowest. The
// window is allocated at once, so it grows only up to a number of jobs.
const (
	windowPerJob  = 64
	maxWindowJobs = 4096
)

// codeSomeFailed is the code of a batch with a failure that is not temporary.
const codeSomeFailed agent.Code = "failed"

// Options describe a batch. The functions are called concurrently.
type Options struct {
	// Instruction goes before each line, which may then be any JSON or text.
	Instruction string
	// Template makes the text of each task from the fields of its record.
	Template    string
	InputFormat InputFormat
	// Encoding is that of the input and of Files.
	Encoding input.Encoding
	// IDColumn names the field with a task's id, if that is not "id".
	IDColumn string
	// Files are templates of paths, to attach to each task.
	Files []string
	// Attached goes before each line: its text, files and warnings.
	Attached agent.Task

	// Workspace is where the runs work; it may be nil.
	Workspace *workspace.Workspace
	// Folder is the template of a path. If it is set, each task works in what
	// OpenWorkspace makes of its own.
	Folder        string
	OpenWorkspace func(ctx context.Context, dir string) (*workspace.Workspace, []agent.Warning, error)

	Jobs int
	// Rate and Budget are those of all shards together.
	Rate   float64 // calls a minute to each model; 0 means no limit
	Budget float64 // US dollars; 0 means no limit
	Shard  Shard

	// StorePath names the file, or the folder that shards share, which takes the results instead of Print.
	StorePath string
	// NoRun prints what the store has for each task, and runs none. It implies KeepOrder.
	NoRun bool
	// KeepOrder prints results in the order of the input, stored ones too.
	KeepOrder bool
	// Report is one of ReportFormats, to print instead of JSON. It implies KeepOrder.
	Report string
	// Stream prints events instead of results.
	Stream bool

	// Print and Log take one line, with its newline, and may not keep it. Log
	// may be nil, and otherwise gets every event. An error cancels the batch.
	Print, Log func(line []byte) error
	// Observe may be nil, and otherwise gets every event with the id of its task.
	Observe func(id string, event agent.Event)
	// Complain takes each failure and warning.
	Complain func(message string)
}

// A Batch is one pass over a list of tasks.
type Batch struct {
	options     Options
	config      agent.Config
	agent       *agent.Agent
	parser      parser
	fingerprint fingerprint
	report      report // nil for JSON
	folders     folders
	// exclusive is held by a task that runs again after a conflict, and shared by all others.
	exclusive sync.RWMutex
	budget    *agent.Budget
	shared    *llm.Prefix // nil if the tasks have too little in common to cache
	warmUp    *warmUp     // nil without shared
	pacer     *pacer      // of the first model
	store     *store      // nil without StorePath
	archive   *archive    // nil unless stored results are printed or looked at again
	// reasonsGiven holds the warnings about stored results that have been printed. Only plan uses it.
	reasonsGiven map[string]bool
	// lostWork holds the workspaces from which a stored change is gone. Only plan uses it.
	lostWork map[string]bool

	halt   context.CancelCauseFunc // lets no more runs start
	cancel context.CancelCauseFunc // also ends those that have

	mu      sync.Mutex
	tally   Tally
	scores  scoreboard // nil without --escalate
	failure agent.Code // a temporary code only if all failures had one
}

func (o Options) validate() error {
	hasField := HasPlaceholder(o.Template) || o.Folder != "" || len(o.Files) > 0
	switch {
	case o.Stream && o.Report != "":
		return badInput("--stream prints events as they happen, so it cannot --format=%s; drop it, or send the events to --log", o.Report)
	case o.Stream && o.KeepOrder:
		return badInput("--stream prints events as they happen, so it cannot --keep-order; drop one of the two")
	case o.NoRun && o.StorePath == "":
		return badInput("--no-run prints stored results; name their file or folder with -o")
	case o.NoRun && o.Stream:
		return badInput("--no-run has no events to --stream; drop one of the two")
	case o.Template != "" && !hasField:
		return badInput("--template names no field, so all tasks would be the same; write one as {{name}}")
	}
	return nil
}

// New prepares a batch, and locks and reads its store.
func New(config agent.Config, options Options) (*Batch, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	options.KeepOrder = options.KeepOrder || options.Report != "" || options.NoRun
	options.Jobs = cmp.Or(options.Jobs, DefaultJobs)
	if config.Writes() && config.Apply == agent.ApplyLive && options.Folder == "" {
		options.Jobs = 1 // they take turns anyway, and would spend their time limit on waiting
	}
	b := &Batch{
		options:      options,
		parser:       newParser(options, config),
		fingerprint:  fingerprintOf(config),
		report:       newReport(options.Report, config.AnswerSchema(), options.Complain),
		budget:       agent.NewBudget(options.Shard.share(options.Budget)),
		scores:       newScoreboard(config),
		reasonsGiven: map[string]bool{},
		lostWork:     map[string]bool{},
	}
	err := b.budget.CanCount(config)
	if err != nil {
		return nil, err
	}
	b.config = b.withPacing(config)
	b.agent, err = agent.New(b.config)
	if err != nil {
		return nil, err
	}
	if options.StorePath == "" {
		return b, nil
	}
	if err := b.loadStore(); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// withPacing returns config with a pacer around each model, and a warm-up around the main one
// if the tasks share enough to cache.
func (b *Batch) withPacing(config agent.Config) agent.Config {
	for i, model := range modelsOf(&config) {
		maxRefusals := math.MaxInt
		if hasFallback := i < len(config.Fallbacks); hasFallback {
			maxRefusals = max(cmp.Or(config.Retries, agent.DefaultRetries), 0)
		}
		paced := newPacer(model.Provider, b.options.Shard.share(b.options.Rate), maxRefusals)
		model.Provider = paced
		if i == 0 {
			b.pacer = paced
		}
	}
	b.shared = sharedStart(b.options, b.parser, config.System)
	if b.shared != nil {
		b.warmUp = newWarmUp(config.Model.Provider)
		config.Model.Provider = b.warmUp
	}
	return config
}

// loadStore reads what earlier batches have completed and spent.
func (b *Batch) loadStore() (err error) {
	b.store, err = openStore(b.options, b.config)
	if err != nil {
		return err
	}
	b.scores = b.store.scores
	b.budget.AddEarlier(b.options.Shard.spentOfShare(b.options.Budget, b.store.spent))
	readsResultsAgain := b.options.KeepOrder || len(b.store.needsRecheck) > 0 || b.fingerprint.usesFiles
	if readsResultsAgain {
		b.archive, err = openArchive(b.store, b.options.NoRun)
	}
	return err
}

// Close releases the store.
func (b *Batch) Close() {
	if b.store != nil {
		b.store.close()
	}
	if b.archive != nil {
		b.archive.close()
	}
}

// Run carries out the tasks of in, and returns nil only if each has completed,
// now or earlier. It is called once. When ctx ends it returns the cause, even
// if a read of in is still blocked.
func (b *Batch) Run(ctx context.Context, in io.Reader) error {
	ctx, b.cancel = context.WithCancelCause(ctx)
	defer b.cancel(nil)
	admitting, halt := context.WithCancelCause(ctx)
	b.halt = halt

	in, err := b.preview(ctx, in)
	if err != nil {
		return err
	}
	if b.store != nil {
		if err := b.store.begin(); err != nil {
			return err
		}
	}
	for _, warning := range b.options.Attached.Warnings {
		b.options.Complain("warning: " + warning.Warning)
	}
	err = b.dispatch(ctx, admitting, in)
	stopped := cmp.Or(context.Cause(ctx), context.Cause(admitting), err)
	if b.report != nil {
		b.print(b.report.end(stopped))
	}
	if err := cmp.Or(context.Cause(ctx), stopped); err != nil { // printing the report may have failed
		return err
	}
	return b.failuresError()
}

// dispatch starts a run for each task while admitting lasts, and waits for all.
func (b *Batch) dispatch(ctx, admitting context.Context, in io.Reader) error {
	reserve := func(task) func(line []byte) { return b.printResult }
	if b.options.KeepOrder {
		order := newSequencer(windowPerJob*min(b.options.Jobs, maxWindowJobs), b.printInOrder)
		defer order.close()
		reserve = order.reserve
	}
	var running sync.WaitGroup
	defer running.Wait()

	jobs := make(chan struct{}, b.options.Jobs)
	tasks, readErr := b.feed(admitting, in)
	for {
		var t task
		var more bool
		select {
		case t, more = <-tasks:
			if !more {
				return *readErr
			}
		case <-admitting.Done():
			return nil
		}
		deliver := reserve(t)
		if t.isDone {
			deliver(b.skip(t))
			continue
		}
		if b.options.NoRun {
			deliver(b.leaveUndone(t))
			continue
		}
		jobs <- struct{}{} // free again only when the result is stored
		runCtx, err := b.admit(ctx, admitting, t)
		if err != nil {
			deliver(nil)
			return err
		}
		ended := make(chan struct{})
		running.Go(func() {
			defer close(ended)
			deliver(b.run(runCtx, t))
			<-jobs
		})
		b.warmUp.wait(admitting, ended)
	}
}

// admit waits until t may start, and returns the context for its run.
func (b *Batch) admit(ctx, admitting context.Context, t task) (context.Context, error) {
	if t.invalid != nil {
		return ctx, context.Cause(admitting)
	}
	ctx = b.pacer.reserve(admitting, ctx)
	if err := context.Cause(admitting); err != nil {
		return ctx, err
	}
	if b.budget.Admit() != nil {
		return ctx, b.outOfBudget()
	}
	return ctx, nil
}

func (b *Batch) outOfBudget() error {
	what := fmt.Sprintf("--budget %g", b.options.Budget)
	if shard := b.options.Shard; shard.count() > 1 {
		what = fmt.Sprintf("$%.4g, this shard's share of %s,", shard.share(b.options.Budget), what)
	}
	return agent.Errorf(agent.CodeMaxCost, "%s is not enough for every task; raise it to go on", what)
}

// countResult counts the result of a run that was not interrupted, and halts the batch if
// all further runs would fail too.
func (b *Batch) countResult(t task, result *agent.Result) {
	b.count(func(*Tally) { b.scores.add(result.Children) })
	if result.Status == agent.StatusCompleted {
		b.count(func(tally *Tally) { tally.Completed++ })
		return
	}
	b.countFailure(t, result.Code, string(result.Error))
	if errors.Is(result.Err(), agent.ErrBudgetSpent) {
		b.halt(b.outOfBudget())
	}
	switch result.Code {
	case agent.Code(llm.CodeAuth), agent.Code(llm.CodeQuota), agent.CodeMCP:
		b.halt(agent.Errorf(codeSomeFailed,
			"the batch stopped early, because every task would fail with %q; mend that and run it again", result.Code))
	}
}

func (b *Batch) countFailure(t task, code agent.Code, message string) {
	b.count(func(tally *Tally) {
		tally.Failed++
		if !code.Temporary() {
			b.failure = codeSomeFailed
		}
		b.failure = cmp.Or(b.failure, code)
	})
	b.options.Complain(t.name() + ": " + message)
}

// failuresError returns nil if no task has failed.
func (b *Batch) failuresError() error {
	tally := b.Tally()
	if tally.Failed == 0 {
		return nil
	}
	advice := "see the error of each"
	if b.failure.Temporary() {
		advice = "a later try may work"
	}
	return agent.Errorf(b.failure, "%d of %d tasks failed; %s (%s)", tally.Failed, tally.done(), advice, b.Summary())
}

package agent

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

// Apply says when the changes of a writing run reach its workspace. A writing run
// is one that has a tool with Writes.
type Apply string

// All but ApplyLive work in a private copy.
const (
	ApplyLive      Apply = "live"       // as the run goes; runs in one workspace go one at a time
	ApplyOnSuccess Apply = "on-success" // all at once, if it completes
	ApplyNever     Apply = "never"      // they are only saved as a patch
)

// Writes reports whether the runs of c are writing runs.
func (c Config) Writes() bool {
	return slices.ContainsFunc(c.Tools, func(tool tools.Tool) bool { return tool.Writes })
}

func (c Config) inCopy() bool { return cmp.Or(c.Apply, ApplyLive) != ApplyLive }

func (c Config) validateApply() error {
	if c.inCopy() && c.Apply != ApplyOnSuccess && c.Apply != ApplyNever {
		return Errorf(CodeUsage, "%s is unknown; use %s, %s or %s", option.Apply.With(string(c.Apply)), ApplyLive, ApplyOnSuccess, ApplyNever)
	}
	return nil
}

// A transaction is what a run does to its workspace. Sub-agents share their parent's.
type transaction struct {
	owner   *run
	writing bool
	origin  *workspace.Workspace
	copy    *workspace.Copy // nil in a run that works in place
	undoID  string
	ends    []func()

	recovered []workspace.Recovery
	written   atomic.Bool // a tool or a check may have changed files

	mu         sync.Mutex
	checkpoint *workspace.Checkpoint // nil until it is needed
}

// openTransaction gives the run the folder that it works in.
func (r *run) openTransaction(task Task) (err error) {
	if outer := enclosingRunOf(r.ctx).work; outer != nil && outer.owner.workspace == r.workspace && task.attempt == nil {
		r.work = outer
		return nil
	}
	// A run that was aborted has no tools.
	t := &transaction{owner: r, origin: r.workspace, undoID: r.result.RunID, writing: r.tools != nil && r.config.Writes() && r.workspace.Dir() != ""}
	r.work, r.ctx = t, withEnclosingRun(r.ctx, enclosingRun{budget: r.budget, work: t})
	if r.tools != nil && task.attempt == nil {
		if t.recovered, err = t.origin.Recover(r.ctx); errors.Is(err, workspace.ErrTainted) {
			return Errorf(CodeProtect, "%w", err)
		} else if err != nil {
			return err
		}
	}
	if !t.writing {
		return nil
	}
	r.result.Changes = []workspace.Change{}
	if task.attempt != nil {
		t.undoID = task.attempt.parentID
	}
	t.ends = append(t.ends, t.origin.Begin(r.ctx, t.undoID))
	if !r.config.inCopy() || r.attempter != nil {
		return nil
	}
	r.result.Delivered = new(false)
	if t.copy, err = t.origin.Copy(r.ctx); err != nil {
		return err
	}
	t.checkpoint, t.ends = t.copy.Checkpoint, append(t.ends, func() { t.copy.Close() })
	r.workIn(t.copy.Workspace)
	return nil
}

func (r *run) workIn(w *workspace.Workspace) {
	r.workspace, r.events.hookCtx = w, workspace.NewContext(r.events.hookCtx, w)
	r.ctx = workspace.NewContext(r.ctx, w)
}

// takeTurn keeps other runs out of a workspace that this one writes in place, as
// their changes could not be told apart.
func (r *run) takeTurn() error {
	if t := r.work; t.owner == r && t.writing && !r.config.inCopy() && r.attempter == nil {
		turn, unlock, err := r.workspace.Lock(r.ctx, workspace.Write)
		if err != nil {
			return err
		}
		r.ctx, t.ends = turn, append(t.ends, unlock)
	}
	return nil
}

// closeTransaction may be called twice.
func (r *run) closeTransaction() {
	if t := r.work; t != nil && t.owner == r {
		for _, end := range slices.Backward(t.ends) {
			end()
		}
		t.ends = nil
		r.workIn(t.origin)
	}
}

// writes reports whether this is a writing run, or part of one.
func (r *run) writes() bool { return r.work.writing }

// takeCheckpoint keeps the workspace as it is, unless the run has done so. For a run
// that is no writing run, it keeps only the protected files.
func (r *run) takeCheckpoint() (err error) {
	t := r.work
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.checkpoint != nil:
	case t.writing:
		t.checkpoint, err = t.origin.Checkpoint(r.ctx, workspace.CheckpointOptions{RunID: t.undoID})
	default:
		var release func()
		if t.checkpoint, release, err = t.origin.Watch(r.ctx); err == nil {
			t.ends = append(t.ends, release)
		}
	}
	return err
}

// beforeWriting comes before anything that may change the workspace.
func (r *run) beforeWriting() error {
	if r.workspace.Dir() == "" {
		return nil
	}
	err := r.takeCheckpoint()
	r.work.written.Store(err == nil)
	return err
}

// changed reports whether the model has changed a file that git would show, or made a commit.
func (r *run) changed() (bool, error) {
	r.work.mu.Lock()
	checkpoint := r.work.checkpoint
	r.work.mu.Unlock()
	if !r.writes() || checkpoint == nil {
		return false, nil
	}
	changes, err := checkpoint.Changes(r.ctx)
	return slices.ContainsFunc(changes, workspace.Change.IsWork), err
}

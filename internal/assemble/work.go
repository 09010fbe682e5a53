package assemble

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/outfile"
)

// UndoTogether makes `agentctl undo` take all runs as one, named id. Call it before the build.
func (s *Setup) UndoTogether(id string) { s.undoGroup = id }

// AddOwn names files that the caller writes, which are no part of a run's change. Call it before the build.
func (s *Setup) AddOwn(paths ...string) { s.ownFiles = append(s.ownFiles, paths...) }

// mayWrite reports whether runs may turn out to be writing runs, once their tools are known.
func (s *Setup) mayWrite() bool {
	t, checks := s.settings.Tools, s.settings.Checks
	hasOwnTools := len(t.Commands) > 0 || t.MCPConfig != ""
	isGuarded := len(checks.Commands())+len(checks.Protect)+len(checks.OnlyChange) > 0
	asksForChange := s.settings.Work.Apply != "" || s.settings.Work.Branch != "" || isGuarded
	return t.Writes() || hasOwnTools && asksForChange
}

// mayCopy reports whether runs may work in private copies.
func (s *Setup) mayCopy() bool { return s.mayWrite() && s.Config.Apply != agent.ApplyLive }

// workOptions fills in where a workspace keeps what its runs change.
func (s *Setup) workOptions(options workspace.Options) workspace.Options {
	options.Own = slices.Concat(options.Own, s.ownFiles, s.settings.FilesWritten())
	if s.mayWrite() || len(s.settings.Checks.Protect) > 0 {
		options.StateDir = workspace.DefaultStateDir()
		options.NoCheckpoint = s.settings.Work.NoCheckpoint
		options.Group = s.undoGroup
	}
	return options
}

// addWork settles when changes reach the workspace.
func (s *Setup) addWork(context.Context) error {
	if err := s.refuseClashingWork(); err != nil {
		return err
	}
	work := s.settings.Work
	s.Config.Apply = agent.Apply(work.Apply)
	s.Config.Branch = work.Branch
	s.Config.Attempts = work.Attempts
	if work.NoCheckpoint && s.settings.Tools.Writes() {
		s.Config.Apply = agent.ApplyLive
	}
	if s.mayCopy() && len(s.settings.Tools.AllowWrite) > 0 {
		s.warnOutside("what is written to the folders of --allow-write")
	}
	return nil
}

// refuseClashingWork refuses the settings about changes that cannot hold together.
func (s *Setup) refuseClashingWork() error {
	work, state := s.settings.Work, s.settings.State
	isLive := agent.Apply(work.Apply) == agent.ApplyLive
	asksForCopy := work.Apply != "" && !isLive
	triesInCopies := work.Attempts+len(work.Escalate) > 0 && s.mayWrite()
	hasSavedState := state.Record != "" || state.Replay != "" || state.Session != ""
	switch {
	case work.Attempts > 0 && hasSavedState:
		return errors.New("attempts run side by side, which no recording or session can hold; " +
			"drop --attempts, or --record, --replay and --session")
	case work.NoCheckpoint && (asksForCopy || triesInCopies):
		return errors.New("a private copy needs its checkpoint; drop --no-checkpoint, or add --apply live")
	case work.Branch != "" && (work.NoCheckpoint || isLive):
		return errors.New("--branch needs a private copy; drop --apply live and --no-checkpoint")
	case work.NoCheckpoint && state.Patch != "":
		return errors.New("a patch is made from the checkpoint; drop --no-checkpoint or --patch")
	case state.Patch != "" && !change.CanPatch(s.Workspace):
		return errors.New("--patch needs git, which is not on the PATH; install it")
	}
	return nil
}

// refuseUnlessWriting refuses the settings for writing runs if the runs cannot write. It must
// run once the tools are known.
func (s *Setup) refuseUnlessWriting(context.Context) error {
	if s.Config.WritesIn(s.Workspace) {
		return nil
	}
	mayWriteElsewhere := s.folderPerTask && s.mayWrite()
	for _, key := range []string{"apply", "branch", "patch", "only-change"} {
		if s.settings.Sources.Has(key) && !mayWriteElsewhere {
			return fmt.Errorf("--%s is for a run that can change files; grant write or shell with --tools, or remove %s",
				key, s.settings.Sources.Name(key))
		}
	}
	if slices.Contains(s.Config.FailOn, agent.CodeUnchanged) {
		return errors.New("--fail-on unchanged is for a run that can change files; grant write or shell with --tools, or remove it")
	}
	return nil
}

// markGroup lets `agentctl undo`, in the current folder, find the runs of a batch over many folders.
func (s *Setup) markGroup(ctx context.Context) error {
	if !s.folderPerTask || !s.mayWrite() {
		return nil
	}
	here, err := workspace.Open(".", s.workOptions(workspace.Options{}))
	if err != nil {
		return err
	}
	defer here.Close()
	return change.MarkGroup(ctx, here)
}

// warnOutside warns of writes that a private copy cannot hold back.
func (s *Setup) warnOutside(what string) {
	s.Warnings = append(s.Warnings, agent.Warning{
		Code: agent.CodeDelivery, Warning: what + " is outside the private copy: it takes effect at once, and cannot be undone",
	})
}

// openPatch returns the Patch of a task, which is nil without --patch.
func (s *Setup) openPatch(ctx context.Context) (func([]byte) (string, error), error) {
	path := s.settings.State.Patch
	if path == "" {
		return nil, nil
	}
	file, err := input.Interruptible(ctx, func() (*outfile.File, error) {
		return outfile.Open(path, outfile.Kind{Name: "a patch", Start: "diff --git "})
	})
	if err != nil {
		return nil, fmt.Errorf("--patch: %w", err)
	}
	s.closers = append(s.closers, func() { file.Close() }) // each write has reported its own failure
	file.Keep()
	save := func(patch []byte) (string, error) {
		defer file.Heed(ctx)()
		err := file.Replace()
		if err == nil {
			_, err = file.Write(patch)
		}
		return path, err
	}
	return save, nil
}

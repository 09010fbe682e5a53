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

// UndoTogether makes `agentctl undo` take all runs as one, named id. It comes before the build.
func (u *Setup) UndoTogether(id string) { u.group = id }

// AddOwn names files that the caller writes, which are no part of a run's work. It comes before the build.
func (u *Setup) AddOwn(paths ...string) { u.own = append(u.own, paths...) }

// mayWrite reports whether runs may turn out to be writing runs, once their tools are known.
func (u *Setup) mayWrite() bool {
	t, checks := u.settings.Tools, u.settings.Checks
	hasOwnTools := len(t.Commands) > 0 || t.MCPConfig != ""
	isGuarded := len(checks.Commands())+len(checks.Protect)+len(checks.OnlyChange) > 0
	return t.Writes() || hasOwnTools && (u.settings.Work.Apply != "" || u.settings.Work.Branch != "" || isGuarded)
}

// mayCopy reports whether runs may work in private copies.
func (u *Setup) mayCopy() bool { return u.mayWrite() && u.Config.Apply != agent.ApplyLive }

// workOptions fills in where a workspace keeps what its runs change.
func (u *Setup) workOptions(options workspace.Options) workspace.Options {
	options.Own = slices.Concat(options.Own, u.own, u.settings.FilesWritten())
	if u.mayWrite() || len(u.settings.Checks.Protect) > 0 {
		options.StateDir = workspace.DefaultStateDir()
		options.NoCheckpoint = u.settings.Work.NoCheckpoint
		options.Group = u.group
	}
	return options
}

// addWork settles when changes reach the workspace.
func (u *Setup) addWork(context.Context) error {
	work, state := u.settings.Work, u.settings.State
	u.Config.Apply = agent.Apply(work.Apply)
	u.Config.Branch = work.Branch
	u.Config.Attempts = work.Attempts
	switch isCopy := work.Apply != "" && u.Config.Apply != agent.ApplyLive; {
	case work.Attempts > 0 && state.Record+state.Replay+state.Session != "":
		return errors.New("attempts run side by side, which no recording or session can hold; drop --attempts, or --record, --replay and --session")
	case work.NoCheckpoint && (isCopy || work.Attempts+len(work.Escalate) > 0 && u.mayWrite()):
		return errors.New("a private copy needs its checkpoint; drop --no-checkpoint, or add --apply live")
	case work.Branch != "" && (work.NoCheckpoint || u.Config.Apply == agent.ApplyLive):
		return errors.New("--branch needs a private copy; drop --apply live and --no-checkpoint")
	case work.NoCheckpoint && state.Patch != "":
		return errors.New("a patch is made from the checkpoint; drop --no-checkpoint or --patch")
	case state.Patch != "" && !change.CanPatch(u.Workspace):
		return errors.New("--patch needs git, which is not on the PATH; install it")
	case work.NoCheckpoint && u.settings.Tools.Writes():
		u.Config.Apply = agent.ApplyLive
	}
	if u.mayCopy() && len(u.settings.Tools.AllowWrite) > 0 {
		u.warnOutside("what is written to the folders of --allow-write")
	}
	return nil
}

// refuseIdleWork comes once the tools are known, and refuses settings for writing runs in any other.
func (u *Setup) refuseIdleWork(context.Context) error {
	if u.Config.WritesIn(u.Workspace) {
		return nil
	}
	mayWriteElsewhere := u.folderForEach && u.mayWrite()
	for _, key := range []string{"apply", "branch", "patch", "only-change"} {
		if u.settings.Sources.Has(key) && !mayWriteElsewhere {
			return fmt.Errorf("--%s is for a run that can change files; grant write or shell with --tools, or remove %s", key, u.settings.Sources.Name(key))
		}
	}
	if slices.Contains(u.Config.FailOn, agent.CodeUnchanged) {
		return errors.New("--fail-on unchanged is for a run that can change files; grant write or shell with --tools, or remove it")
	}
	return nil
}

// markGroup lets `agentctl undo`, in the current folder, find the runs of a batch over many folders.
func (u *Setup) markGroup(ctx context.Context) error {
	if !u.folderForEach || !u.mayWrite() {
		return nil
	}
	here, err := workspace.Open(".", u.workOptions(workspace.Options{}))
	if err != nil {
		return err
	}
	defer here.Close()
	return change.MarkGroup(ctx, here)
}

func (u *Setup) warnOutside(what string) {
	u.Warnings = append(u.Warnings, agent.Warning{
		Code: agent.CodeDelivery, Warning: what + " is outside the private copy: it takes effect at once, and cannot be undone",
	})
}

// openPatch returns the Patch of a task, which is nil without --patch.
func (u *Setup) openPatch(ctx context.Context) (func([]byte) (string, error), error) {
	path := u.settings.State.Patch
	if path == "" {
		return nil, nil
	}
	file, err := input.Await(ctx, input.Start(func() (*outfile.File, error) {
		return outfile.Open(path, outfile.Kind{Name: "a patch", Start: "diff --git "})
	}))
	if err != nil {
		return nil, fmt.Errorf("--patch: %w", err)
	}
	u.closers = append(u.closers, func() { file.Close() }) // each write has reported its own failure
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

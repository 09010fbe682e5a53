package assemble

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/outfile"
)

// UndoTogether makes `agentctl undo` take all runs as one, named id. It comes before the build.
func (u *Setup) UndoTogether(id string) { u.group = id }

// AddOwn names files that the caller writes, which are no part of a run's work. It comes before the build.
func (u *Setup) AddOwn(paths ...string) { u.own = append(u.own, paths...) }

// inCopies reports whether runs work in private copies.
func (u *Setup) inCopies() bool { return u.Config.Apply != "" && u.Config.Apply != agent.ApplyLive }

// workOptions fills in where a workspace keeps what its runs change.
func (u *Setup) workOptions(options workspace.Options) workspace.Options {
	options.Own = slices.Concat(options.Own, u.own, u.settings.FilesWritten())
	if u.settings.Tools.Writes() {
		options.StateDir, options.NoCheckpoint, options.Group = workspace.DefaultStateDir(), u.settings.Work.NoCheckpoint, u.group
	}
	return options
}

// addWork settles when changes reach the workspace. Config.Apply holds the command's default.
func (u *Setup) addWork(context.Context) error {
	work, t := u.settings.Work, u.settings.Tools
	if u.Config.Attempts = work.Attempts; work.Attempts > 0 {
		if state := u.settings.State; state.Record+state.Replay+state.Session != "" {
			return errors.New("attempts run side by side, which no recording or session can hold; drop --attempts, or --record, --replay and --session")
		}
		u.Config.Apply = agent.ApplyOnSuccess
	}
	if !t.Writes() {
		u.Config.Apply = ""
		for _, key := range []string{"apply", "patch", "only-change"} {
			if u.settings.Sources.Has(key) {
				return fmt.Errorf("--%s is for a run that can change files; grant write or shell with --tools, or remove %s", key, u.settings.Sources.Name(key))
			}
		}
		return nil
	}
	u.Config.Apply = cmp.Or(agent.Apply(work.Apply), u.Config.Apply, agent.ApplyLive)
	switch private := u.Config.Apply != agent.ApplyLive; {
	case private && u.settings.State.Session != "":
		return errors.New("a session would remember changes that a private copy never delivered; drop --session, or use --apply live")
	case private && work.NoCheckpoint:
		return errors.New("a private copy needs its checkpoint; drop --no-checkpoint, or add --apply live")
	case u.settings.State.Patch != "" && work.NoCheckpoint:
		return errors.New("a patch is made from the checkpoint; drop --no-checkpoint or --patch")
	case u.settings.State.Patch != "" && !u.Workspace.CanPatch():
		return errors.New("--patch needs git, which is not on the PATH; install it")
	case private && len(t.AllowWrite) > 0:
		u.warnOutside("what is written to the folders of --allow-write")
	}
	return nil
}

// checkAttempts keeps attempts that have no copies from all acting on the one workspace.
func (u *Setup) checkAttempts(context.Context) error {
	if u.Config.Attempts < 2 || u.inCopies() {
		return nil
	}
	set, err := tools.NewSet(u.Config.Tools, u.Config.Policy.Inherited())
	if err != nil {
		return err
	}
	for _, tool := range set.Specs() {
		if set.Effect(tool.Name, nil) == tools.EffectUnknown {
			return fmt.Errorf("%s is not marked read-only, and every attempt would use it in the workspace itself; add --tools write to give each a private copy, or deny it", tool.Name)
		}
	}
	return nil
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
	return save, file.Replace() // or an earlier patch could pass for this run's
}

package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/workspace/internal/git"
	"agentctl/pkg/workspace/internal/tree"
)

// ErrConflict is what Deliver wraps if the work does not fit with what changed meanwhile.
var ErrConflict = errors.New("the workspace changed during the run")

// A Delivery says how to deliver.
type Delivery struct {
	// RunID is what [Workspace.Undo] knows it by.
	RunID string
	// Recheck, if set, is called if the workspace has changed since it was copied,
	// once the copy has those changes too. An error stops the delivery.
	Recheck func() error
}

// Deliver makes the changes that the Checkpoint's Finish found in the workspace
// that was copied: all of them, or on an error none. Once it has begun to write,
// ctx does not stop it.
func (c *Copy) Deliver(ctx context.Context, d Delivery) (warnings []string, err error) {
	s, work := c.Checkpoint.state, c.Checkpoint
	files, commits := work.deliverable()
	if len(files) == 0 && len(commits) == 0 {
		return nil, nil
	}
	if err := s.keepSide(ctx, work.listing.Folder, files, func(c *tree.Change) *tree.Entry { return &c.New }); err != nil {
		return nil, err
	}
	release, err := c.origin.turn(ctx, s, Write)
	if err != nil {
		return nil, err
	}
	defer release()

	plan, err := c.plan(ctx, files)
	if err == nil && d.Recheck != nil {
		err = c.recheck(ctx, plan, d.Recheck)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	if err := c.origin.write(s, d.RunID, plan); err != nil {
		return nil, err
	}
	return c.deliverCommits(context.WithoutCancel(ctx), d.RunID, work, commits), nil
}

// deliverable parts the changes to files from those to the refs of repositories.
// A repository that the run made is files like any others.
func (c *Checkpoint) deliverable() (files, commits []tree.Change) {
	for _, change := range c.final {
		dotGit, inside := splitAtGit(change.Path)
		if !change.InGit() || dotGit != "/" && !c.before.Entries[dotGit].Exists() {
			files = append(files, change)
		} else if change.New.IsFile() && (isRef(inside) || inside == git.Stash) {
			commits = append(commits, change)
		}
	}
	return files, commits
}

func isRef(name string) bool {
	return name == "HEAD" || name == "packed-refs" || slices.ContainsFunc([]string{"refs/heads", "refs/tags", "reftable"}, func(dir string) bool { return tree.Within(name, dir) })
}

// splitAtGit cuts a path inside a folder of git's after that folder.
func splitAtGit(name string) (dotGit, inside string) {
	if inside, isOutside := strings.CutPrefix(name, "/"); isOutside {
		return "/", inside
	}
	before, inside, _ := strings.Cut("/"+name+"/", "/.git/")
	return path.Join(".", before, ".git"), strings.TrimSuffix(inside, "/")
}

// plan returns what to write in the origin, given what it holds now.
func (c *Copy) plan(ctx context.Context, ours []tree.Change) (plan []tree.Change, err error) {
	s, origin := c.Checkpoint.state, tree.Folder{Root: c.origin.root}
	now := origin.Look(ours)
	if err := s.Keep(ctx, origin, now, slices.Collect(maps.Keys(now))); err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, change := range c.Checkpoint.described {
		listed[change.Path] = change.Listed()
	}
	var clashes []string
	for _, change := range ours {
		step := tree.Change{Path: change.Path, Old: now[change.Path], New: change.New}
		if err := c.retarget(&step.New); err != nil {
			return nil, err
		}
		switch theirs := step.Old; {
		case theirs.Same(step.New), !change.Old.IsFile() && !change.New.Exists() && !theirs.Mode.IsDir():
			continue
		case !theirs.Whole():
			return nil, fmt.Errorf("%s cannot be read, and so is not replaced", change.Path)
		case theirs.Same(change.Old), c.unchanged(change.Path, theirs), !listed[change.Path] && (!theirs.IsFile() || change.Class() != tree.Plain || change.New.IsFile()):
		case c.merge(ctx, change.Old, &step):
		case c.Checkpoint.isByCheck(change): // theirs stays, and the check can make it again
			continue
		default:
			clashes = append(clashes, change.Path)
		}
		plan = append(plan, step)
	}
	if len(clashes) > 0 {
		return nil, fmt.Errorf("%w, and the changes to %s cannot be merged", ErrConflict, someOf(clashes))
	}
	return plan, nil
}

// retarget keeps a link or a text, such as a build's settings, from naming the copy.
func (c *Copy) retarget(entry *tree.Entry) error {
	if !entry.IsFile() || entry.Size > tree.MaxMoved || entry.Class == tree.Object {
		return nil
	}
	text, err := c.Checkpoint.store.Read(*entry)
	if moved := tree.Moved(text, c.folder.To, c.folder.From); err == nil && !bytes.Equal(moved, text) {
		return c.Checkpoint.store.Put(entry, moved)
	}
	return err
}

// merge adds to the New side of step what its Old side changed since base.
func (c *Copy) merge(ctx context.Context, base tree.Entry, step *tree.Change) (merged bool) {
	var texts [3][]byte
	for i, entry := range []tree.Entry{step.New, base, step.Old} {
		var err error
		if texts[i], err = c.Checkpoint.store.Read(entry); err != nil || !entry.Mode.IsRegular() {
			return false
		}
	}
	text, err := c.origin.git().Merge(ctx, texts[0], texts[1], texts[2])
	if step.New.Mode == base.Mode {
		step.New.Mode = step.Old.Mode
	}
	return err == nil && c.Checkpoint.store.Put(&step.New, text) == nil
}

// recheck makes the copy what the origin would be after plan, if it is not that already, and has it checked.
func (c *Copy) recheck(ctx context.Context, plan []tree.Change, check func() error) error {
	work := c.Checkpoint
	if stale, err := c.isStale(ctx); err != nil || !stale {
		return err
	}
	if err := c.update(ctx, true); err != nil {
		return err
	}
	if err := c.checkpoint(ctx, work.state, nil); err != nil {
		return err
	}
	c.Checkpoint.byCheck = work.byCheck
	if err := work.store.Write(work.listing.Folder, plan); err != nil {
		return fmt.Errorf("%w, and the two do not fit: %w", ErrConflict, err)
	}
	if err := check(); err != nil {
		return err
	}
	now := tree.Folder{Root: c.origin.root}.Look(plan)
	for _, step := range plan {
		if !now[step.Path].Same(step.Old) {
			return fmt.Errorf("%w, and %s again while the checks ran", ErrConflict, step.Path)
		}
	}
	return nil
}

// isStale reports whether the origin has changed, leaving out its ignored folders and git's own.
func (c *Copy) isStale(ctx context.Context) (bool, error) {
	base, listing := &c.Checkpoint.before, c.origin.listing()
	listing.Base, listing.GitDir, listing.Skip[".git"], listing.Wanted = base, "", true, nil
	now, err := listing.List(ctx)
	if err != nil {
		return false, err
	}
	matters := func(name string, entry tree.Entry) bool {
		return entry.IsFile() && entry.Class == tree.Plain || entry.IsFile() && entry.Class == tree.Ignored && now.Entries[path.Dir(name)].Class != tree.Bulk && base.Entries[path.Dir(name)].Class != tree.Bulk
	}
	for name, entry := range now.Entries {
		if matters(name, entry) && !c.unchanged(name, entry) {
			return true, nil
		}
	}
	for name, entry := range base.Entries {
		if matters(name, entry) && !now.Entries[name].Exists() {
			return true, nil
		}
	}
	return false, nil
}

// write records plan before it touches a file, so that Undo can mend whatever a kill leaves.
func (w *Workspace) write(s *state, runID string, plan []tree.Change) error {
	record, folder := w.newRecord(runID), tree.Folder{Root: w.root}
	record.Changes = plan
	if err := s.Save(record); err != nil {
		return fmt.Errorf("cannot record the delivery: %w", err)
	}
	err := s.Write(folder, plan)
	if err == nil {
		return nil
	}
	var back []tree.Change
	now := folder.Look(plan)
	for _, step := range plan {
		if !now[step.Path].Same(step.Old) {
			back = append(back, tree.Change{Path: step.Path, Old: now[step.Path], New: step.Old})
		}
	}
	if s.Write(folder, back) != nil {
		return fmt.Errorf("%w; part of the work is in place, so undo the run %s", err, runID)
	}
	if record.Changes = nil; errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%w, and has something in the way: %w", ErrConflict, err)
	}
	return errors.Join(err, s.Save(record))
}

// someOf names the first few of paths.
func someOf(paths []string) string {
	const most = 5
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}

// deliverCommits takes a checkpoint around git's work, so that Undo covers that too.
func (c *Copy) deliverCommits(ctx context.Context, runID string, work *Checkpoint, changes []tree.Change) (warnings []string) {
	repositories := map[string]string{} // to its HEAD, if the run changed that
	for _, change := range changes {
		dotGit, inside := splitAtGit(change.Path)
		repositories[dotGit] += ""
		if head, err := work.store.Read(change.Old); inside == "HEAD" && err == nil {
			repositories[dotGit] = string(head)
		}
	}
	if len(repositories) == 0 {
		return nil
	}
	before, err := c.origin.checkpoint(ctx, CheckpointOptions{RunID: runID}, nil, nil)
	if err != nil {
		return []string{fmt.Sprintf("the run's commits were not delivered: %v; their work is in the workspace as uncommitted changes", err)}
	}
	for _, dotGit := range slices.Sorted(maps.Keys(repositories)) {
		top := path.Join(c.folder.prefix, path.Dir(dotGit))
		if dotGit == "/" {
			top = "."
		}
		left := c.origin.git().FastForward(ctx, filepath.Join(c.folder.From, top), filepath.Join(c.folder.To, top), repositories[dotGit])
		warnings = append(warnings, left...)
	}
	if err := before.End(ctx); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}

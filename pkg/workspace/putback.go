package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"agentctl/pkg/workspace/internal/history"
	"agentctl/pkg/workspace/internal/tree"
	"agentctl/pkg/x/option"
)

// PutBack is Restore for breaches. If one cannot be undone, [Workspace.Recover]
// fails for as long as its file stays so.
func (c *Checkpoint) PutBack(ctx context.Context, breaches []Breach) (savedID string, err error) {
	var paths []string
	damage := history.Damage{}
	for _, breach := range breaches {
		switch old := c.before.Entries[breach.Path]; {
		case breach.moved != nil:
			paths = append(paths, breach.moved...)
		case breach.Product && (c.state == nil || !old.Whole()):
			err = errors.Join(err, c.w.root.Remove(breach.Path))
		case c.state == nil || !old.Whole():
			damage[breach.Path] = history.Damaged{Stamp: tree.StampAt(c.w.root, breach.Path), Kinds: breach.Kinds}
			fallthrough
		default:
			paths = append(paths, breach.Path)
		}
	}
	if len(damage) > 0 && c.w.origin == nil {
		if s, unopened := c.w.state(ctx); unopened == nil {
			err = errors.Join(err, s.AddDamage(damage))
		}
	}
	if len(paths) == 0 {
		return "", err
	}
	savedID, unrestored := c.Restore(ctx, paths)
	return savedID, errors.Join(err, unrestored)
}

// A Recovery is what was put back after a run that was killed.
type Recovery struct {
	Breaches []Breach
	SavedID  string
}

// ErrTainted is why no run should be judged in a workspace as it is.
var ErrTainted = errors.New("an earlier run changed protected files")

// Recover puts back what killed runs did to the files that they were to leave alone.
// It comes before a run's checkpoint, which would take those for the originals.
func (w *Workspace) Recover(ctx context.Context) (all []Recovery, err error) {
	if w.origin != nil || w.root == nil || !history.Exists(w.options.StateDir, w.dir) {
		return nil, nil
	}
	w.recovering.Lock()
	defer w.recovering.Unlock()
	killed, err := w.killed(ctx)
	if err != nil {
		return nil, err
	}
	// The last one first, so that the state which is left is the oldest.
	for _, c := range slices.Backward(killed) {
		recovery, err := c.recover(ctx)
		if err != nil && !errors.Is(err, ErrNotKept) { // that is damage, which is found below
			return all, err
		}
		if len(recovery.Breaches) > 0 {
			all = append(all, recovery)
		}
		if i := slices.IndexFunc(recovery.Breaches, func(b Breach) bool { return slices.Contains(w.rules.Settings, b.Path) }); i >= 0 {
			return all, fmt.Errorf("%w, among them %s, which this run had already read; run it again", ErrTainted, recovery.Breaches[i].Path)
		}
	}
	return all, w.checkDamage(ctx)
}

func (c *Checkpoint) recover(ctx context.Context) (recovery Recovery, err error) {
	var r rules
	if json.Unmarshal(c.record.Rules, &r) != nil || r.Checks != nil && c.w.options.Judge == nil {
		return recovery, nil // for another run to judge
	}
	r.Unprotect = append(r.Unprotect, c.w.rules.Unprotect...)
	c.arm(r)
	if recovery.Breaches, err = c.Breaches(ctx); err != nil {
		return recovery, err
	}
	// What was written after its death is somebody's own work.
	died := c.state.LastAlive(c.record).UnixNano()
	recovery.Breaches = slices.DeleteFunc(recovery.Breaches, func(b Breach) bool {
		isLater := func(name string) bool { return min(c.now[name].Modified, c.now[name].Changed) > died }
		return b.Product || isLater(b.Path) || slices.ContainsFunc(b.moved, isLater)
	})
	recovery.SavedID, err = c.PutBack(ctx, recovery.Breaches)
	if err != nil && !errors.Is(err, ErrNotKept) {
		return recovery, err
	}
	return recovery, errors.Join(err, c.End(ctx))
}

func (w *Workspace) checkDamage(ctx context.Context) error {
	s, err := w.state(ctx)
	if err != nil || w.rules.Checks == nil && w.rules.Protect == nil {
		return nil
	}
	name, err := s.SiftDamage(func(name string, d history.Damaged) bool {
		return tree.StampAt(w.root, name) == d.Stamp && !w.rules.unprotects(name, d.Kinds...)
	})
	if name != "" {
		return fmt.Errorf("%w, and %s could not be put back; restore or reinstall it, or accept it with %s", ErrTainted, name, option.With("Unprotect", name))
	}
	return err
}

// watchIsFresh is how long after its last run a watch is given to the next, as in a batch.
const watchIsFresh = time.Second

type watch struct {
	mu         sync.Mutex
	checkpoint *Checkpoint
	users      int
	left       time.Time
}

// Watch returns a checkpoint of only the protected files, for a run that has no tool
// that writes. Runs side by side share one, so that none takes the changes of another
// for the originals. Call release when the run is over.
func (w *Workspace) Watch(ctx context.Context) (_ *Checkpoint, release func(), err error) {
	s := &w.watch
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 && (s.checkpoint == nil || time.Since(s.left) > watchIsFresh || !s.checkpoint.Intact()) {
		if s.checkpoint, err = w.Checkpoint(ctx, CheckpointOptions{OnlyProtected: true}); err != nil {
			return nil, nil, err
		}
	}
	s.users++
	return s.checkpoint, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.users, s.left = s.users-1, time.Now()
	}, nil
}

// Intact reports whether the checkpoint's files are untouched. It reads no folder, and so sees no new file.
func (c *Checkpoint) Intact() bool {
	c.filesOnce.Do(func() {
		for name, entry := range c.before.Entries {
			if entry.IsFile() {
				c.files = append(c.files, name)
			}
		}
	})
	return !slices.ContainsFunc(c.files, func(name string) bool { return tree.StampAt(c.w.root, name) != c.before.Entries[name].Stamp })
}

package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"sync"

	"agentctl/pkg/workspace/internal/git"
	"agentctl/pkg/workspace/internal/tree"
	"agentctl/pkg/x/option"
)

// A Copy is a private copy of a workspace, for one run. It has the uncommitted
// work, the ignored files, and the history with an index and refs of its own.
type Copy struct {
	Workspace *Workspace
	// Checkpoint is the copy as it began, or as Deliver brought it up to date.
	Checkpoint *Checkpoint

	origin *Workspace
	pool   *copyPool
	folder *copyFolder
}

// A copyFolder outlasts its run, since bringing it up to date is quicker than making another.
type copyFolder struct {
	tree.Mirror
	prefix string       // from the top of the mirror to the workspace
	seen   tree.Entries // at the last checkpoint
	remove func() error
}

type copyPool struct {
	mu   sync.Mutex
	idle []*copyFolder
}

// Copy makes a private copy of w. Close it before w.
func (w *Workspace) Copy(ctx context.Context) (*Copy, error) {
	if w.options.NoCheckpoint {
		return nil, fmt.Errorf("a private copy needs a checkpoint; drop %s, or add %s", option.Name("NoCheckpoint"), option.With("Apply", "live"))
	}
	c := &Copy{origin: w}
	err := c.make(ctx)
	if err == nil {
		return c, nil
	}
	if c.folder != nil { // it may have filled the disk
		err, c.folder = errors.Join(err, c.folder.remove()), nil
	}
	if c.Close(); ctx.Err() != nil {
		return nil, err
	}
	return nil, fmt.Errorf("cannot make a private copy of the workspace: %w; mend that, or work in place with %s", err, option.With("Apply", "live"))
}

func (c *Copy) make(ctx context.Context) error {
	s, err := c.origin.state(ctx)
	if err != nil {
		return err
	}
	type key struct{}
	c.pool, err = Attach(c.origin, key{}, func() (*copyPool, func() error, error) {
		pool := new(copyPool)
		return pool, pool.close, c.origin.checkCopySize(ctx)
	})
	if err != nil {
		return err
	}
	if c.folder = c.pool.take(); c.folder == nil {
		if c.folder, err = c.origin.newCopyFolder(s); err != nil {
			return err
		}
	}
	release, err := c.origin.turn(ctx, s, Read)
	if err != nil {
		return err
	}
	err = c.update(ctx, false)
	if release(); err != nil {
		return err
	}

	options := c.origin.options
	options.Own = nil
	dir := filepath.Join(c.folder.To, c.folder.prefix)
	for name := range c.origin.ownBelow(c.origin.dir) {
		options.Own = append(options.Own, filepath.Join(dir, name))
	}
	if c.Workspace, err = open(dir, options, c.origin); err != nil {
		return err
	}
	c.Workspace.top, c.Workspace.originTop = c.folder.To, c.folder.From
	return c.checkpoint(ctx, s, &c.folder.Mirror)
}

func (c *Copy) checkpoint(ctx context.Context, s *state, fresh *tree.Mirror) (err error) {
	if c.Checkpoint, err = c.Workspace.checkpoint(ctx, CheckpointOptions{}, c.folder.seen, fresh); err != nil {
		return err
	}
	c.folder.seen = c.Checkpoint.before.Entries
	if _, name := s.newest(); name == "" { // so that the next process need not store it all again
		_, err = s.save(c.Checkpoint.before)
	}
	return err
}

// checkCopySize refuses at once what would take long to fill the disk.
func (w *Workspace) checkCopySize(ctx context.Context) error {
	listing := w.listing()
	listing.Deep, listing.Base = true, &tree.Snapshot{Rules: tree.Rules{Prefix: "."}} // what is ignored does not matter
	all, err := listing.List(ctx)
	if err != nil {
		return err
	}
	return checkSize(all.Entries, maps.Keys(all.Entries))
}

func (w *Workspace) newCopyFolder(s *state) (*copyFolder, error) {
	dir, remove, err := s.NewCopyFolder()
	if err != nil {
		return nil, err
	}
	top := w.dir
	// A repository of dotfiles is not that of every folder in the home folder.
	if home, _ := os.UserHomeDir(); w.repository().Top != "" && w.repository().Top != filepath.Clean(home) {
		top = w.repository().Top
	}
	prefix, _ := filepath.Rel(top, w.dir)
	return &copyFolder{Mirror: tree.Mirror{From: top, To: filepath.Join(dir, filepath.Base(top))}, prefix: filepath.ToSlash(prefix), remove: remove}, nil
}

// update copies all of the workspace, and of the repository around it what git tracks.
func (c *Copy) update(ctx context.Context, keepGit bool) error {
	f, own := c.folder, c.origin.ownBelow(c.folder.From)
	var tracked []string
	if repository, found := git.At(f.From); found && f.prefix != "." {
		tracked = c.origin.git().Tracked(ctx, repository)
	}
	return f.Update(ctx, tree.Update{KeepGit: keepGit, Omit: func(name string) bool {
		return own[name] || !tree.Within(name, f.prefix) && !tree.Within(f.prefix, name) && !tree.Within(name, ".git") && !tree.Holds(tracked, name)
	}})
}

// unchanged reports whether a file of the origin is as it was when it was copied.
func (c *Copy) unchanged(name string, now tree.Entry) bool {
	return c.folder.Unchanged(path.Join(c.folder.prefix, name), now)
}

// turn keeps deliveries, of any process, apart from each other and from those who copy.
func (w *Workspace) turn(ctx context.Context, s *state, access Access) (release func(), err error) {
	_, unlock, err := w.Lock(ctx, access)
	if err != nil {
		return nil, err
	}
	others, err := s.Turn(ctx, access == Write)
	if err != nil {
		unlock()
		return nil, err
	}
	return func() { others(); unlock() }, nil
}

// Close ends what runs in the copy. All that was not delivered is discarded.
func (c *Copy) Close() (err error) {
	if c.Workspace != nil {
		err = c.Workspace.Close()
	}
	if c.folder != nil {
		c.pool.mu.Lock()
		defer c.pool.mu.Unlock()
		c.pool.idle, c.folder = append(c.pool.idle, c.folder), nil
	}
	return err
}

func (p *copyPool) take() (f *copyFolder) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		f, p.idle = p.idle[last], p.idle[:last]
	}
	return f
}

func (p *copyPool) close() error {
	failures := make([]error, len(p.idle))
	var removing sync.WaitGroup
	for i, folder := range p.idle {
		removing.Go(func() { failures[i] = folder.remove() })
	}
	removing.Wait()
	return errors.Join(failures...)
}

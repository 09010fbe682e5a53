package tree

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// poolSize is more than a small machine has cores, since a folder takes only microseconds. A core
// that found no work waiting would go to sleep, and waking it takes as long.
const poolSize = 8

// A Pool spreads the walk of a tree over a few goroutines. Work that runs in it may add more work.
type Pool struct {
	ctx   context.Context
	group *errgroup.Group
}

// NewPool returns a Pool that stops when ctx ends, or at the first error.
func NewPool(ctx context.Context) Pool {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(poolSize)
	return Pool{ctx, group}
}

// Do hands work to a free goroutine, or else does it now.
func (c Pool) Do(work func() error) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	return c.run(work)
}

// run always has work done, so work may own something that it must release.
func (c Pool) run(work func() error) error {
	if c.group.TryGo(work) {
		return nil
	}
	return work()
}

// Enter is Do for work on the subfolder name of dir. Opening it from dir saves a walk down its
// whole path.
func (c Pool) Enter(dir *Dir, name string, work func(*Dir) error) error {
	inner, err := dir.open(name)
	if err != nil {
		return err
	}
	return c.runIn(inner, work)
}

// EnterIfReadable is Enter, but passes over a subfolder that is gone, closed to us, or now a link.
func (c Pool) EnterIfReadable(dir *Dir, name string, work func(*Dir) error) error {
	inner, err := dir.open(name)
	if err != nil {
		return unlessUnreadable(err)
	}
	return c.runIn(inner, work)
}

// runIn has work done in dir, and closes that.
func (c Pool) runIn(dir *Dir, work func(*Dir) error) error {
	if err := c.ctx.Err(); err != nil {
		dir.Close()
		return err
	}
	return c.run(func() error {
		defer dir.Close()
		return work(dir)
	})
}

// Finish waits for all the work. It returns the first error of that work, or else err, which is the
// result of the caller's own part.
func (c Pool) Finish(err error) error {
	if failed := c.group.Wait(); failed != nil {
		return failed
	}
	return err
}

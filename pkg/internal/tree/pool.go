package tree

import (
	"context"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// A Crew shares the walk of a tree among the processors. Work may add more.
type Crew struct {
	ctx   context.Context
	group *errgroup.Group
}

// NewCrew returns a Crew that stops when ctx ends, or at the first error.
func NewCrew(ctx context.Context) Crew {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	return Crew{ctx, group}
}

// Do hands work to a free goroutine, or else does it now.
func (c Crew) Do(work func() error) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	if c.group.TryGo(work) {
		return nil
	}
	return work()
}

// Enter is Do for work on a folder in dir. Opening it from there spares a walk down its whole path.
func (c Crew) Enter(dir *os.Root, name string, work func(*os.Root) error) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	inner, err := dir.OpenRoot(name)
	if err != nil {
		return err
	}
	workAndClose := func() error {
		defer inner.Close()
		return work(inner)
	}
	if c.group.TryGo(workAndClose) {
		return nil
	}
	return workAndClose()
}

// Finish waits for the rest, given the outcome of the caller's own share.
func (c Crew) Finish(err error) error {
	if failed := c.group.Wait(); failed != nil {
		return failed
	}
	return err
}

package workspace

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Access is what the holder of a workspace's lock may do. Its value is the share
// of the lock that it takes.
type Access int64

// Readers share a workspace, and a writer has it alone.
const (
	Read  Access = 1
	Write Access = math.MaxInt32
)

// Lock waits for a turn, and fails only if ctx ends first.
//
// Work under the returned context is part of that turn. When it locks again, as a
// run that a tool starts will, it waits only for other work under that context.
func (w *Workspace) Lock(ctx context.Context, access Access) (turn context.Context, unlock func(), err error) {
	queue, nested := ctx.Value(lockKey{w}).(*lockQueue)
	if !nested {
		queue = &w.queue
	}
	queue.once.Do(func() { queue.shares = semaphore.NewWeighted(int64(Write)) })
	if err := queue.shares.Acquire(ctx, int64(access)); err != nil {
		return nil, nil, err
	}
	return context.WithValue(ctx, lockKey{w}, new(lockQueue)), func() { queue.shares.Release(int64(access)) }, nil
}

type lockKey struct{ *Workspace }

type lockQueue struct {
	once   sync.Once
	shares *semaphore.Weighted
}

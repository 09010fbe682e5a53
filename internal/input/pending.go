package input

import "context"

// Pending is the outcome of a call that may block where no context reaches it,
// such as the opening or reading of a pipe.
type Pending[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// Start makes the call in the background.
func Start[T any](call func() (T, error)) *Pending[T] {
	p := &Pending[T]{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.value, p.err = call()
	}()
	return p
}

// Await returns the outcome of the call. If ctx ends first, it returns the cause and
// leaves the call blocked.
func (p *Pending[T]) Await(ctx context.Context) (value T, err error) {
	select {
	case <-p.done:
		return p.value, p.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

// Interruptible makes a call that may block, and stops waiting for it when ctx ends.
func Interruptible[T any](ctx context.Context, call func() (T, error)) (T, error) {
	return Start(call).Await(ctx)
}

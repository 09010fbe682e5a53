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

// Await returns the outcome of the call, or gives it up when ctx ends.
func Await[T any](ctx context.Context, p *Pending[T]) (value T, err error) {
	select {
	case <-p.done:
		return p.value, p.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

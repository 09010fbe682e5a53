package wire

import (
	"context"
	"errors"
	"io"
	"time"
)

var errIdle = errors.New("idle")

// A response is an HTTP body with an idle timeout. Only the time spent inside Read
// counts, so a slow consumer never trips it.
type response struct {
	body   io.ReadCloser
	ctx    context.Context // the request's
	cancel context.CancelCauseFunc
	timer  *time.Timer // cancels ctx with errIdle

	idleTimeout time.Duration
	// waitLeft is how long all reads together may still wait. The stream sets it
	// anew after model data, but not after a keep-alive.
	waitLeft time.Duration
}

func (r *response) Read(p []byte) (int, error) {
	if r.waitLeft <= 0 {
		return 0, errIdle
	}
	start := time.Now()
	r.timer.Reset(r.waitLeft)
	n, err := r.body.Read(p)
	r.timer.Stop()
	r.waitLeft -= time.Since(start)
	return n, r.cause(err)
}

// cause replaces the error of a cancelled request with the reason for cancelling it.
func (r *response) cause(err error) error {
	if err != nil && r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	return err
}

func (r *response) Close() {
	r.body.Close()
	r.cancel(nil)
}

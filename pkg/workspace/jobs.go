package workspace

import (
	"context"
	"sync"
)

// jobs are what tools have left running in a workspace.
type jobs struct {
	mu      sync.Mutex
	ctx     context.Context // nil while there are none
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Go runs a job that outlasts a tool's call, such as a server. It must return when
// ctx ends, which is at StopJobs or Close.
func (w *Workspace) Go(job func(ctx context.Context)) {
	w.jobs.mu.Lock()
	defer w.jobs.mu.Unlock()
	if w.jobs.ctx == nil {
		w.jobs.ctx, w.jobs.stop = context.WithCancel(context.Background())
	}
	ctx := w.jobs.ctx
	w.jobs.running.Go(func() { job(ctx) })
}

// StopJobs ends the jobs that were given to Go, and waits for them.
func (w *Workspace) StopJobs() {
	w.jobs.mu.Lock()
	defer w.jobs.mu.Unlock()
	if w.jobs.ctx != nil {
		w.jobs.stop()
		w.jobs.running.Wait()
		w.jobs.ctx = nil
	}
}

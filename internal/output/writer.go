package output

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

const (
	bufferSize = 64 << 10
	// longestCopy is the most that is queued at once, so that a huge line is not held twice.
	longestCopy = 1 << 20
	// atomicWrite is PIPE_BUF on Linux: up to it, writers of one pipe do not mix.
	atomicWrite = 4096
	// grace is how long a reader may block an interrupted run, in all.
	grace = time.Second
)

// ErrAbandoned is the error of a Writer that gave up on a blocked reader.
var ErrAbandoned = errors.New("some output was lost: its reader was still blocked a second after the run was interrupted")

// A Writer passes bytes on from a goroutine of its own, so that a burst of lines
// shares system calls and a blocked reader cannot hold up a signal. It holds
// nothing back, and is safe for concurrent use.
type Writer struct {
	disarm func() bool // stops watching the context

	mu      sync.Mutex
	work    sync.Cond // wakes the goroutine
	changed sync.Cond // wakes the callers
	waiting []byte
	busy    bool // the goroutine is writing
	inParts bool // a caller has queued only a part of its bytes
	closed  bool
	err     error

	// The clock runs while the Writer is both interrupted and busy.
	interrupted bool
	clock       *time.Timer
	clockStart  time.Time
	blocked     time.Duration
}

// NewWriter returns a Writer to w, which must be closed. After the first error
// of w it calls onError, unless that is nil, and drops the rest. Once ctx has
// ended, w gets one second in all before the Writer fails with ErrAbandoned.
func NewWriter(ctx context.Context, w io.Writer, onError func(error)) *Writer {
	out := &Writer{}
	out.work.L, out.changed.L = &out.mu, &out.mu
	out.disarm = context.AfterFunc(ctx, func() {
		out.mu.Lock()
		defer out.mu.Unlock()
		out.interrupted = true
		out.setBusy(out.busy)
	})
	go out.drain(w, onError)
	return out
}

// Write queues p, which no other call's bytes will split. It waits while the
// buffer is full.
func (w *Writer) Write(p []byte) (n int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for {
		part := p[n:min(len(p), n+longestCopy)]
		for w.err == nil && w.mustWait(len(part), n == 0) {
			w.changed.Wait()
		}
		if w.err != nil {
			return n, w.err
		}
		if w.closed {
			w.inParts = false
			w.changed.Broadcast()
			return n, io.ErrClosedPipe
		}
		w.waiting = append(w.waiting, part...)
		n += len(part)
		w.work.Signal()
		w.inParts = n < len(p)
		if !w.inParts {
			return n, nil
		}
	}
}

// mustWait reports whether a part of so many bytes cannot be queued yet.
func (w *Writer) mustWait(size int, isFirstPart bool) bool {
	if isFirstPart && w.inParts { // it would split another call's bytes
		return true
	}
	return len(w.waiting) > 0 && len(w.waiting)+size > bufferSize
}

// hasUnwritten reports whether some bytes may yet be written.
func (w *Writer) hasUnwritten() bool {
	if w.busy {
		return !errors.Is(w.err, ErrAbandoned)
	}
	return w.err == nil && len(w.waiting) > 0
}

// Flush waits until all that is queued has been written, and returns the first error.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.hasUnwritten() {
		w.changed.Wait()
	}
	return w.err
}

// Close is Flush, and ends the goroutine. It leaves the underlying writer open.
func (w *Writer) Close() error {
	defer w.disarm()
	w.mu.Lock()
	w.closed = true
	w.work.Signal()
	w.mu.Unlock()
	return w.Flush()
}

// drain is the goroutine that writes.
func (w *Writer) drain(to io.Writer, onError func(error)) {
	var batch []byte
	for {
		batch = w.swap(batch)
		if len(batch) == 0 {
			return
		}
		if err := writeLines(to, batch); err != nil {
			isFirst := w.fail(err)
			if isFirst && onError != nil {
				onError(err)
			}
		}
		if cap(batch) > 2*bufferSize { // grown for one long line
			batch = nil
		}
	}
}

// swap trades a written buffer for the next to write, which is empty at the end.
func (w *Writer) swap(written []byte) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.setBusy(false)
	w.changed.Broadcast()
	for w.err == nil && !w.closed && len(w.waiting) == 0 {
		w.work.Wait()
	}
	if w.err != nil || len(w.waiting) == 0 {
		return nil
	}
	next := w.waiting
	w.waiting = written[:0]
	w.setBusy(true)
	w.changed.Broadcast()
	return next
}

// setBusy also starts or stops the clock that counts how long an interrupted Writer is blocked.
func (w *Writer) setBusy(busy bool) {
	w.busy = busy
	if w.clock != nil {
		w.clock.Stop()
		w.clock = nil
		w.blocked += time.Since(w.clockStart)
	}
	if busy && w.interrupted {
		w.clock = time.AfterFunc(grace-w.blocked, func() { w.fail(ErrAbandoned) })
		w.clockStart = time.Now()
	}
}

// fail keeps err if it is the first error, and reports whether it was.
func (w *Writer) fail(err error) (first bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	first = w.err == nil
	if first {
		w.err = err
		w.changed.Broadcast()
		w.work.Signal()
	}
	return first
}

// writeLines cuts p at line ends into writes that are atomic where they can be.
func writeLines(w io.Writer, p []byte) error {
	for len(p) > 0 {
		end := len(p)
		if end > atomicWrite {
			if last := bytes.LastIndexByte(p[:atomicWrite], '\n'); last >= 0 {
				end = last + 1
			} else if first := bytes.IndexByte(p, '\n'); first >= 0 {
				end = first + 1
			}
		}
		if _, err := w.Write(p[:end]); err != nil {
			return err
		}
		p = p[end:]
	}
	return nil
}

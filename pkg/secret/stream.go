package secret

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"agentctl/pkg/x/plain"
)

// A writer masks a stream. It holds back the end of its text while that may be the start of a secret.
type writer struct {
	view View
	to   io.Writer

	mu     sync.Mutex
	text   []byte // the last bytes that were passed on, then those held back
	passed int
	masked []byte
}

func (w *writer) Write(p []byte) (int, error) { return len(p), w.pass(p, true) }

// Close passes on what was held back. It does not close the other writer.
func (w *writer) Close() error { return w.pass(nil, false) }

// pass adds p, and writes out what is settled. more says that the stream goes on.
func (w *writer) pass(p []byte, more bool) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = append(w.text, p...)
	if len(w.text) == w.passed {
		return nil
	}
	spans, settled := w.view.find(w.text, w.passed, more)
	ready := w.text[w.passed:settled]
	if len(spans) > 0 {
		w.masked = w.view.appendMasked(w.masked[:0], w.text[:settled], w.passed, spans)
		ready = w.masked
	}
	if len(ready) > 0 {
		_, err = w.to.Write(ready)
	}
	w.passed = min(settled, lookBehind)
	w.text = append(w.text[:0], w.text[settled-w.passed:]...)
	return err
}

// Printed is Writer for what a program prints. It first removes colours and redraws,
// which could stand in the middle of a secret, and so passes on whole lines.
func (m *Masker) Printed(w io.Writer) io.WriteCloser {
	masked := m.Writer(w)
	return printed{plain.NewWriter(masked), masked}
}

type printed struct {
	*plain.Writer
	masked io.Closer
}

func (p printed) Close() error { return errors.Join(p.Writer.Close(), p.masked.Close()) }

type reader struct {
	from   io.Reader
	masker writer
	ready  bytes.Buffer
	err    error // of from
}

func (r *reader) Read(p []byte) (int, error) {
	for r.ready.Len() == 0 && len(p) > 0 {
		if r.err != nil {
			return 0, r.err
		}
		var n int
		n, r.err = r.from.Read(p)
		_ = r.masker.pass(p[:n], !errors.Is(r.err, io.EOF)) // a Buffer takes everything
	}
	return r.ready.Read(p)
}

package batch

import (
	"io"
	"sync"
	"time"
)

const (
	redrawEvery = 200 * time.Millisecond
	logEvery    = 10 * time.Second
	eraseLine   = "\r\x1b[K"
)

// A Bar shows the progress of a batch below whatever else a terminal shows.
// Anywhere else it adds a plain line now and then.
type Bar struct {
	out   io.Writer
	width func() int // nil if out is not a terminal

	mu    sync.Mutex
	drawn bool
}

// NewBar returns a Bar on out. width gives the columns of a terminal, and is nil
// for any other out.
func NewBar(out io.Writer, width func() int) *Bar { return &Bar{out: out, width: width} }

// Show draws the tally until stop is called, which leaves a last line behind.
func (b *Bar) Show(tally func() Tally) (stop func()) {
	started, every := time.Now(), logEvery
	if b.width != nil {
		every = redrawEvery
	}
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for tick := time.Tick(every); ; {
			select {
			case <-tick:
				b.draw(tally(), time.Since(started), b.width == nil)
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
		if last := tally(); last.done() > 0 {
			b.draw(last, time.Since(started), true)
			_, _ = io.WriteString(b.Above(b.out), last.passes()+"\n")
		} else {
			_, _ = b.Above(io.Discard).Write(nil) // only erases the bar
		}
	}
}

// draw shows the tally. A lasting line ends in a newline, and is not erased later.
func (b *Bar) draw(tally Tally, elapsed time.Duration, lasting bool) {
	line := tally.Line(elapsed, 0)
	if b.width != nil {
		room := max(b.width()-1, 0) // a line that wraps cannot be erased
		line = tally.Line(elapsed, room)
		line = eraseLine + line[:min(len(line), room)]
	}
	if lasting {
		line += "\n"
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drawn = !lasting
	_, _ = io.WriteString(b.out, line)
}

// Above returns a writer of whole lines to w, which shares the Bar's terminal.
func (b *Bar) Above(w io.Writer) io.Writer { return aboveBar{b, w} }

type aboveBar struct {
	bar *Bar
	w   io.Writer
}

func (a aboveBar) Write(lines []byte) (int, error) {
	a.bar.mu.Lock()
	defer a.bar.mu.Unlock()
	if a.bar.drawn {
		a.bar.drawn = false
		_, _ = io.WriteString(a.bar.out, eraseLine)
	}
	return a.w.Write(lines)
}

package output_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"agentctl/internal/output"
)

// A reader takes its time over each write.
type reader struct {
	delay  time.Duration
	err    error
	writes []string
}

func (r *reader) Write(p []byte) (int, error) {
	time.Sleep(r.delay)
	r.writes = append(r.writes, string(p))
	return len(p), r.err
}

func TestWriterHoldsNothingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &reader{}
		w := output.NewWriter(t.Context(), r, nil)
		defer w.Close()
		for i, text := range []string{"a line\n", "no newline"} {
			fmt.Fprint(w, text)
			if synctest.Wait(); len(r.writes) != i+1 || r.writes[i] != text {
				t.Errorf("after %q: %q", text, r.writes)
			}
		}
	})
}

func TestWriterWritesWholeLinesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const writers, lines = 4, 200
		line := func(writer, n int) string {
			return fmt.Sprintln(writer, n, strings.Repeat("x", []int{1, 50, 300, 4090, 9, 70_000}[n%(5+n/190)]))
		}
		r := &reader{delay: time.Millisecond}
		w := output.NewWriter(t.Context(), r, nil)
		var group sync.WaitGroup
		for writer := range writers {
			group.Go(func() {
				for n := range lines {
					fmt.Fprint(w, line(writer, n))
				}
			})
		}
		group.Wait()
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		var next [writers]int
		for _, write := range r.writes {
			if len(write) > 4096 && strings.Count(write, "\n") > 1 {
				t.Fatalf("several lines in a write of %d bytes", len(write))
			}
			for got := range strings.Lines(write) {
				writer := int(got[0] - '0')
				if got != line(writer, next[writer]) {
					t.Fatalf("got %.20q, want line %d", got, next[writer])
				}
				next[writer]++
			}
		}
		if next != [writers]int{lines, lines, lines, lines} || len(r.writes) >= writers*lines {
			t.Errorf("%v lines in %d writes", next, len(r.writes))
		}
	})
}

func TestBlockedReaderStopsTheWriterUntilASecondAfterTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		blocked, pipe := io.Pipe()
		defer blocked.Close()
		w := output.NewWriter(ctx, pipe, func(err error) { t.Errorf("onError(%v)", err) })
		var accepted atomic.Int64
		failure := make(chan error)
		go func() {
			for {
				n, err := w.Write(make([]byte, 1000))
				if accepted.Add(int64(n)); err != nil {
					failure <- err
					return
				}
			}
		}()
		if time.Sleep(time.Hour); accepted.Load() > 128<<10 {
			t.Errorf("%d bytes are buffered", accepted.Load())
		}
		cancel()
		ended := time.Now()
		writeErr, closeErr := <-failure, w.Close()
		if !errors.Is(writeErr, output.ErrAbandoned) || !errors.Is(closeErr, output.ErrAbandoned) || time.Since(ended) != time.Second {
			t.Errorf("got %v and %v after %v", writeErr, closeErr, time.Since(ended))
		}
	})
}

func TestOnlyBlockedTimeCountsAndItAddsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		w := output.NewWriter(ctx, &reader{delay: 400 * time.Millisecond}, nil)
		defer w.Close()
		cancel()
		for i, want := range []error{nil, nil, output.ErrAbandoned} {
			time.Sleep(time.Minute)
			fmt.Fprintln(w, "line")
			if err := w.Flush(); !errors.Is(err, want) {
				t.Errorf("line %d: got %v, want %v", i, err, want)
			}
		}
		time.Sleep(time.Minute) // for the reader
	})
}

func TestWriterDropsTheRestAfterAnError(t *testing.T) {
	r := &reader{err: errors.New("disk full")}
	reports := 0
	w := output.NewWriter(t.Context(), r, func(error) { reports++ })
	for range 1000 {
		fmt.Fprintln(w, strings.Repeat("x", 1000))
	}
	if err := w.Close(); !errors.Is(err, r.err) || reports != 1 || len(r.writes) != 1 {
		t.Errorf("got %v, %d reports, %d writes", err, reports, len(r.writes))
	}
}

func TestWriterKeepsAHugeLineWhole(t *testing.T) {
	var got bytes.Buffer
	w := output.NewWriter(t.Context(), &got, nil)
	var writers sync.WaitGroup
	for _, letter := range []string{"a", "b", "c"} {
		writers.Go(func() { fmt.Fprintln(w, strings.Repeat(letter, 3<<20)) })
	}
	writers.Wait()
	if err := w.Close(); err != nil || got.Len() != 3*(3<<20+1) {
		t.Fatalf("wrote %d bytes: %v", got.Len(), err)
	}
	for line := range strings.Lines(got.String()) {
		if strings.Trim(line, line[:1]) != "\n" {
			t.Error("lines are mixed")
		}
	}
}

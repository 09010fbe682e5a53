package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// A pipe holds at least so many bytes on any system, and at most so many.
const (
	minPipeSize = 512
	maxPipeSize = 1 << 20
)

// A pipeEnd is an index into what pipe(2) returns.
type pipeEnd int

const (
	readEnd pipeEnd = iota
	writeEnd
)

type copyBuffer [32 << 10]byte

var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// streams are a child's pipes. Those of os/exec either wait for every process
// that holds them, or drop output that a slow writer has not yet taken.
type streams struct {
	childEnds, ourEnds []*os.File
	copies             []func() error // that have yet to start
	running            errgroup.Group
}

func (s *streams) attach(cmd *exec.Cmd, c Command) (err error) {
	if cmd.Stdin, err = s.input(c.Stdin); err != nil {
		return err
	}
	if cmd.Stdout, err = s.output(c.Stdout); err != nil {
		return err
	}
	if c.Combined {
		cmd.Stderr = cmd.Stdout
		return nil
	}
	cmd.Stderr, err = s.output(c.Stderr)
	return err
}

func (s *streams) input(from io.Reader) (io.Reader, error) {
	if _, isFile := from.(*os.File); isFile || from == nil {
		return from, nil
	}
	r, w, err := newPipe(writeEnd)
	if err != nil {
		return nil, err
	}
	s.childEnds = append(s.childEnds, r)
	if _, err := io.CopyN(w, from, minPipeSize); err != nil { // that was all, and needed no goroutine
		return r, w.Close()
	}
	s.ourEnds = append(s.ourEnds, w)
	s.copies = append(s.copies, func() error {
		defer w.Close()
		_, _ = io.Copy(w, from) // a child need not read its input
		return nil
	})
	return r, nil
}

func (s *streams) output(to io.Writer) (io.Writer, error) {
	if to == nil {
		return nil, nil
	}
	r, w, err := newPipe(readEnd)
	if err != nil {
		return nil, err
	}
	s.childEnds = append(s.childEnds, w)
	s.ourEnds = append(s.ourEnds, r)
	s.copies = append(s.copies, func() error {
		defer r.Close()
		buffer := copyBuffers.Get().(*copyBuffer)
		defer copyBuffers.Put(buffer)
		// The wrapper hides File.WriteTo, which would allocate its own buffer.
		_, err := io.CopyBuffer(to, struct{ io.Reader }{r}, buffer[:])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_, err = io.CopyBuffer(to, io.LimitReader(unread{r}, maxPipeSize), buffer[:])
		}
		return err
	})
	return w, nil
}

// start begins to copy, once the child has its ends of the pipes.
func (s *streams) start() {
	for _, end := range s.childEnds {
		end.Close()
	}
	for _, copyStream := range s.copies {
		s.running.Go(copyStream)
	}
	s.childEnds = nil
	s.copies = nil
}

// finish delivers what the pipes hold, without waiting for a process that could
// not be killed to let go of them.
func (s *streams) finish() error {
	s.start() // if the child never did; each copy closes its pipe
	for _, end := range s.ourEnds {
		_ = end.SetDeadline(time.Now()) // fails if the copy is already over
	}
	return s.running.Wait()
}

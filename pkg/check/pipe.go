package check

import (
	"bufio"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"time"
)

const (
	// maxPiped bounds the memory for what a pipe collects. The rest is dropped.
	maxPiped = 64 << 20
	// pipeTimeout bounds the wait for the end mark, which a stray process could read first.
	pipeTimeout = 10 * time.Second
)

// A pipe is a named pipe that collects all that is written to it. A file would keep only
// the last report of a check that runs pytest several times.
type pipe struct {
	file      *os.File
	endMark   string
	collected chan string
}

// openPipe makes a pipe at path. It returns nil where the system cannot.
func openPipe(path string) *pipe {
	if makeNamedPipe(path) != nil {
		return nil
	}
	// As it is also open for writing, it does not end when one writer closes it.
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	p := &pipe{file: file, endMark: rand.Text() + "\n", collected: make(chan string, 1)}
	go p.collect()
	return p
}

func (p *pipe) collect() {
	var text strings.Builder
	lines := bufio.NewReader(p.file)
	for {
		line, err := lines.ReadSlice('\n')
		isBroken := err != nil && !errors.Is(err, bufio.ErrBufferFull)
		if isBroken || string(line) == p.endMark {
			p.collected <- text.String()
			return
		}
		if text.Len() < maxPiped {
			text.Write(line)
		}
	}
}

// close returns what was written.
func (p *pipe) close() string {
	defer p.file.Close()
	go func() { _, _ = p.file.WriteString("\n" + p.endMark) }() // the timeout covers a failure
	select {
	case text := <-p.collected:
		return text
	case <-time.After(pipeTimeout):
		return ""
	}
}

package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentctl/pkg/tools/process"
)

// A stdioLink runs a server's program and talks to it through pipes.
type stdioLink struct {
	server Server
	runner *process.Runner

	running context.Context
	stop    context.CancelFunc
	exited  chan struct{}
	exitErr error // set before exited is closed
	stderr  tail
}

func newStdioLink(server Server, runner *process.Runner) *stdioLink {
	running, stop := context.WithCancel(context.Background())
	return &stdioLink{server: server, runner: runner, running: running, stop: stop, exited: make(chan struct{})}
}

func (l *stdioLink) Connect(ctx context.Context) (sdk.Connection, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		close(l.exited)
		return nil, err
	}
	replies, stdout := io.Pipe()
	command := process.Command{
		Args:       append([]string{l.server.Command}, l.server.Args...),
		Dir:        l.server.Dir,
		Stdin:      stdin,
		Stdout:     &messageFilter{messages: stdout, noise: &l.stderr},
		Stderr:     &l.stderr,
		Unconfined: true,
	}
	for name, value := range l.server.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	context.AfterFunc(l.running, func() { stdout.Close() })
	go func() {
		l.exitErr = l.runner.Run(l.running, command)
		close(l.exited)
		l.stop()
		stdin.Close()
		requests.Close()
	}()
	return (&sdk.IOTransport{Reader: replies, Writer: requests}).Connect(ctx)
}

func (l *stdioLink) cut() { l.stop() }

func (l *stdioLink) release() {
	deadline := time.AfterFunc(closeLimit, l.cut)
	defer deadline.Stop()
	<-l.exited
}

func (l *stdioLink) explain(err error) error {
	select {
	case <-l.exited:
	default:
		return err
	}
	if l.exitErr != nil && !errors.Is(l.exitErr, context.Canceled) {
		err = l.exitErr
	} else if l.exitErr == nil && isHangUp(err) {
		err = errors.New("it exited")
	}
	if printed := l.stderr.String(); printed != "" {
		return fmt.Errorf("%w, after printing %q", err, printed)
	}
	return err
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, os.ErrClosed) || errors.Is(err, sdk.ErrConnectionClosed)
}

// A messageFilter passes on the lines that can be JSON-RPC. Many servers print a
// banner or a log on stdout, at which the SDK would hang up.
type messageFilter struct {
	messages, noise io.Writer
	current         io.Writer // where the line in progress goes; nil between lines
}

// Write never fails: once nobody listens, the server should still end in peace.
func (f *messageFilter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if f.current == nil {
			f.current = f.noise
			if line[0] == '{' {
				f.current = f.messages
			}
		}
		_, _ = f.current.Write(line)
		if line[len(line)-1] == '\n' {
			f.current = nil
		}
	}
	return len(p), nil
}

// A tail keeps the last bytes written to it.
type tail struct {
	mu   sync.Mutex
	last []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const size = 2 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, p...)
	t.last = append(t.last[:0], t.last[max(0, len(t.last)-size):]...)
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.last))
}

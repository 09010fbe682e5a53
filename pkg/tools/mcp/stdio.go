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

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentctl/pkg/secret"
	"agentctl/pkg/tools/process"
)

// A stdioLink runs a server's program and talks to it through pipes. It is its own
// [sdk.Connection], since the SDK's hangs up at the first line that is no message,
// and many servers print a banner or a log on stdout.
type stdioLink struct {
	server Server
	pins   *process.Pins
	runner *process.Runner

	requests *os.File
	line     []byte // of stdout, so far
	messages chan jsonrpc.Message
	printed  tail // all that is no message

	running context.Context // its end kills the program
	stop    context.CancelCauseFunc
	closed  context.Context // ends when nobody reads the program's messages any more
	hangUp  context.CancelFunc
	exited  chan struct{}
	exitErr error // set before exited is closed
}

func newStdioLink(server Server, runner *process.Runner, pins *process.Pins) *stdioLink {
	l := &stdioLink{server: server, pins: pins, runner: runner, messages: make(chan jsonrpc.Message), exited: make(chan struct{})}
	l.running, l.stop = context.WithCancelCause(context.Background())
	l.closed, l.hangUp = context.WithCancel(l.running)
	return l
}

func (l *stdioLink) Connect(context.Context) (sdk.Connection, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		close(l.exited)
		return nil, err
	}
	l.requests = requests
	command := process.Command{
		Args: l.server.commandLine(), Dir: l.server.Dir, Unconfined: true, Pins: l.pins,
		Stdin: stdin, Stdout: writerFunc(l.receive), Stderr: &l.printed,
	}
	for name, value := range l.server.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	go func() {
		l.exitErr = l.runner.Run(l.running, command)
		_, _ = l.printed.Write(l.line)
		close(l.exited)
		l.abort()
		stdin.Close()
		requests.Close()
	}()
	return l, nil
}

// A writerFunc is a Writer that never fails, so a server gets no broken pipe while it shuts down.
type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// receive splits the program's stdout into lines, and passes on those that are messages.
func (l *stdioLink) receive(output []byte) {
	for part := range bytes.Lines(output) {
		if len(l.line)+len(part) > maxMessage { // nothing tells which call it answers
			l.line = nil
			l.stop(errors.New(string(errTooLarge)))
		}
		if l.closed.Err() != nil {
			return
		}
		l.line = append(l.line, part...)
		if part[len(part)-1] != '\n' {
			return
		}
		if message, err := jsonrpc.DecodeMessage(l.line); err != nil {
			_, _ = l.printed.Write(l.line)
		} else {
			select {
			case l.messages <- message:
			case <-l.closed.Done():
			}
		}
		l.line = nil
	}
}

func (l *stdioLink) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-l.messages:
		return message, nil
	case <-l.closed.Done():
		return nil, io.EOF
	}
}

func (l *stdioLink) Write(_ context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err == nil {
		_, err = l.requests.Write(append(line, '\n')) // a File takes one whole Write at a time
	}
	return err
}

// Close asks the program to end, by ending its input.
func (l *stdioLink) Close() error {
	l.hangUp()
	return l.requests.Close()
}

func (l *stdioLink) SessionID() string { return "" }

func (l *stdioLink) setVersion(string) {}

func (l *stdioLink) abort() { l.stop(nil) }

func (l *stdioLink) release() {
	deadline := time.AfterFunc(closeLimit, l.abort)
	defer deadline.Stop()
	<-l.exited
}

func (l *stdioLink) explain(err error) error {
	if cause := context.Cause(l.running); cause != nil && !errors.Is(cause, context.Canceled) {
		return cause
	}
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
	if printed := l.printed.String(); printed != "" {
		secrets := secret.NewMasker("", secret.Options{})
		l.server.learnSecrets(secrets)
		return fmt.Errorf("%w, after printing %q", err, secrets.Mask(printed))
	}
	return err
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, os.ErrClosed) || errors.Is(err, sdk.ErrConnectionClosed)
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
	t.last = append(t.last, p[max(0, len(p)-size):]...)
	t.last = append(t.last[:0], t.last[max(0, len(t.last)-size):]...)
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.last))
}

package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strconv"
	"sync/atomic"
	"unicode"

	"golang.org/x/term"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

// Streams are the standard files of a command.
type Streams struct {
	In, Out, Err *os.File

	// errAbandoned is set once Err has blocked an interrupted command. Each
	// further message would wait as long again.
	errAbandoned *atomic.Bool
	// atExit puts back the files of Out and Err, once nothing more is written to them.
	atExit *[]func() error
}

// view describes file to a Printer.
func view(file *os.File) output.View {
	v := output.View{Terminal: term.IsTerminal(int(file.Fd()))}
	if v.Terminal {
		v.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		v.Width, _, _ = term.GetSize(int(file.Fd()))
	}
	if v.Width == 0 {
		v.Width, _ = strconv.Atoi(os.Getenv("COLUMNS"))
	}
	return v
}

// interruptible writes at once, but gives up on a blocked file soon after ctx ends.
type interruptible struct {
	ctx  context.Context
	file *os.File
}

func (i interruptible) Write(p []byte) (int, error) {
	w := output.NewWriter(i.ctx, i.file, nil)
	n, _ := w.Write(p) // Close has the error too
	return n, w.Close()
}

// stderr is an interruptible that stays silent once it has given up on its reader.
type stderr struct {
	interruptible
	abandoned *atomic.Bool
}

func (s stderr) Write(p []byte) (int, error) {
	if s.abandoned.Load() {
		return 0, output.ErrAbandoned
	}
	n, err := s.interruptible.Write(p)
	if errors.Is(err, output.ErrAbandoned) {
		s.abandoned.Store(true)
	}
	return n, err
}

func (std Streams) stderr(ctx context.Context) io.Writer {
	return stderr{interruptible{ctx, std.Err}, std.errAbandoned}
}

// complain prints message on stderr, as one line.
func (std Streams) complain(ctx context.Context, message string) {
	output.Diagnose(std.stderr(ctx), message)
}

// print writes the whole output of a command that does not stream.
func (std Streams) print(ctx context.Context, text []byte) error {
	if view(std.Out).Terminal {
		text = withoutControls(text)
	}
	_, err := interruptible{ctx, std.Out}.Write(text)
	return writeError("stdout", err)
}

func withoutControls(text []byte) []byte {
	return bytes.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

// printLines prints one JSON object a line.
func printLines[Row any](ctx context.Context, std Streams, rows []Row) error {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return std.print(ctx, lines.Bytes())
}

// writeError explains a failed write to the file called name. It returns nil for nil.
func writeError(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case name == "stdout" && isBrokenPipe(err):
		return errStdoutClosed
	}
	return agent.Errorf(agent.CodeIO, "cannot write to %s: %v", name, err)
}

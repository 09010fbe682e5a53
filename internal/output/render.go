package output

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentctl/pkg/agent"
)

// longestLine bounds a line that does not start as an event. One that does may
// be as long as a run has made it.
const longestLine = 128 << 20

// A taskStart is the start of a run that has an id in a batch.
type taskStart struct {
	*agent.RunStart
	ID string `json:"id"`
}

// Render prints the events that it reads from r, as they come. Where runs are
// interleaved, it shows one live while the others wait for their turn.
//
// It returns the first result that did not complete, or else the last. If the
// stream is broken, it still shows all that came before, and returns an
// *agent.Error.
func Render(r io.Reader, p Printer) (*agent.Result, error) {
	runs := sequencer{printer: p, byID: map[string]*openRun{}, conflicts: map[string]*agent.Result{}}
	err := readEvents(r, runs.add)
	for _, result := range runs.conflicts {
		runs.keepResult(result)
	}
	switch {
	case err != nil:
	case len(runs.queue) > 0:
		err = errors.New("the events end without done, so the run was cut short; see why their writer stopped")
	case runs.result == nil:
		err = errors.New("there are no events to show; make them with run --stream or --log")
	}
	for len(runs.queue) > 0 {
		done := &agent.Done{Result: &agent.Result{
			RunID: runs.queue[0].id, Status: agent.StatusFailed, Code: agent.CodeIO,
			Error: "the rest of this run's events is missing", Steps: []agent.Step{},
		}}
		done.Header = agent.Header{EventType: done.Type(), RunID: done.Result.RunID}
		runs.add(done)
	}
	if err != nil {
		return nil, agent.Errorf(agent.CodeIO, "%v", err)
	}
	return runs.result, nil
}

func readEvents(r io.Reader, yield func(agent.Event)) error {
	lines := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	var line []byte
	for number := 1; ; number++ {
		var readErr error
		line, readErr = readLine(lines, line[:0])
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return fmt.Errorf("line %d: %w", number, readErr)
		}
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			event, err := agent.ParseEvent(line)
			if err != nil {
				return fmt.Errorf("line %d: %w; give render only what --stream or --log writes", number, err)
			}
			if start, ok := event.(*agent.RunStart); ok {
				if id := gjson.GetBytes(line, "id"); id.Exists() {
					event = &taskStart{start, id.String()}
				}
			}
			if event != nil {
				yield(event)
			}
		}
		if readErr != nil {
			return nil
		}
	}
}

// readLine is linear in a line's length; bufio.Scanner searches it anew after each read.
func readLine(r *bufio.Reader, line []byte) ([]byte, error) {
	for len(line) <= longestLine || bytes.HasPrefix(line, []byte(`{"type":"`)) {
		piece, err := r.ReadSlice('\n')
		line = append(line, piece...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return nil, errors.New("it is over 128 MiB, so it is no event; check the input")
}

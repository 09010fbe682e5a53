package batch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
)

// A line is a line of input that is not blank, without the space around it.
type line struct {
	number  int
	text    []byte // valid until the next line is read
	tooLong bool   // then there is no text
}

// lines yields each line as soon as it has arrived. An error comes last.
func lines(in io.Reader) iter.Seq2[line, error] {
	return func(yield func(line, error) bool) {
		reader := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), 64<<10)
		var raw []byte
		empty := true
		for number, atEnd := 1, false; !atEnd; number++ {
			var err error
			raw, err = readLine(reader, raw[:0])
			if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd {
				yield(line{}, agent.Errorf(agent.CodeIO, "cannot read the tasks: %v", err))
				return
			}
			next := line{number: number, tooLong: len(bytes.TrimRight(raw, "\r\n")) > input.Limit}
			if !next.tooLong {
				// Files that were joined have byte-order marks in the middle.
				if next.text = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF"))); len(next.text) == 0 {
					continue
				}
			}
			if empty {
				if err := checkLayout(next.text, atEnd); err != nil {
					yield(line{}, err)
					return
				}
			}
			if empty = false; !yield(next, nil) {
				return
			}
		}
		if empty {
			yield(line{}, agent.Errorf(agent.CodeUsage, "the input has no tasks; give one a line, in a file or on stdin"))
		}
	}
}

// checkLayout refuses input whose first line shows that its lines are not tasks.
func checkLayout(first []byte, only bool) error {
	switch {
	case string(first) == "{" || string(first) == "[":
		return agent.Errorf(agent.CodeUsage, "the input is JSON spread over lines; give one task a line, as `jq -c` does")
	case only && bytes.ContainsRune(first, '\r'):
		return agent.Errorf(agent.CodeUsage, "the lines of the input end in CR alone; save it with LF or CRLF")
	}
	return nil
}

// readLine reads a whole line, but stops keeping it once it is past the limit.
func readLine(reader *bufio.Reader, kept []byte) ([]byte, error) {
	for {
		piece, err := reader.ReadSlice('\n')
		if len(kept) <= input.Limit+len("\r\n") {
			kept = append(kept, piece...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return kept, err
		}
	}
}

package batch

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"agentctl/internal/input"
)

// readLines reads the lines that are not blank, without the space around them.
func readLines(in *bufio.Reader, yield func(entry) bool) error {
	var raw []byte
	first := true
	for number, atEnd := 1, false; !atEnd; number++ {
		var err error
		raw, err = readLine(in, raw[:0])
		atEnd = errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return err
		}
		next := entry{place: place{"line", number}, number: number, tooLong: len(bytes.TrimRight(raw, "\r\n")) > input.Limit}
		if !next.tooLong {
			// Files that were joined have byte-order marks in the middle.
			next.text = bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF")))
			if len(next.text) == 0 {
				continue
			}
		}
		if first {
			if err := checkLayout(next.text, atEnd); err != nil {
				return err
			}
		}
		first = false
		if !yield(next) {
			break
		}
	}
	return nil
}

// checkLayout refuses input whose first line shows that its lines are not tasks.
func checkLayout(first []byte, only bool) error {
	switch {
	case bytes.IndexByte(first, 0) >= 0:
		return badInput("the input has NUL bytes, so it is not a list of tasks; give text, saved as UTF-8")
	case opensJSON(first):
		return badInput("the input is JSON spread over lines; give one task a line, as `jq -c` does, or make it an array and give --input-format json")
	case only && bytes.ContainsRune(first, '\r'):
		return badInput("the lines of the input end in CR alone; save it with LF or CRLF")
	}
	return nil
}

// opensJSON reports whether line is an object or array that goes on in the next.
func opensJSON(line []byte) bool {
	if len(line) == 0 {
		return false
	}
	if !bytes.ContainsAny(line[:1], "{[") || !bytes.ContainsAny(line[len(line)-1:], "{[,") {
		return false
	}
	err := json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF)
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

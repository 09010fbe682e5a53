package replay

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

// A call is one request and what came of it.
type call struct {
	start entry
	// The entries of its body lie between these offsets, among those of other calls.
	from, to int64
	err      error // in place of a response if there is no status, else after the body
}

// A source is a recording as UTF-8, without a byte order mark.
type source struct {
	io.ReaderAt
	io.Closer
}

// openSource reads a large file in place. A small one, a pipe, or a file that an
// editor has given a byte order mark is read into memory.
func openSource(path string) (source, error) {
	const small = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return source{}, err
	}
	start := make([]byte, 1)
	if info, err := file.Stat(); err == nil && info.Size() > small {
		if _, err := file.ReadAt(start, 0); err == nil && start[0] == '{' {
			return source{file, file}, nil
		}
	}
	defer file.Close()
	data, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	return source{bytes.NewReader(data), io.NopCloser(nil)}, err
}

func (s source) decoder(from, to int64) *json.Decoder {
	return json.NewDecoder(bufio.NewReader(io.NewSectionReader(s, from, to-from)))
}

// index checks the whole recording, and notes where each call is.
func (s source) index() (header, []*call, error) {
	decoder := s.decoder(0, math.MaxInt64)
	var first header
	err := decoder.Decode(&first)
	switch { // a later version may change any field but these two, so they come before err
	case first.Format != formatName:
		return first, nil, errors.New("it is not a recording; make one with " + option.Record.String())
	case first.Version > formatVersion:
		return first, nil, fmt.Errorf("it has format version %d, and this agentctl reads up to %d; upgrade agentctl, or record again",
			first.Version, formatVersion)
	case err != nil || first.Version < 1 || len(first.Models) == 0:
		return first, nil, damaged(1)
	}

	var calls []*call
	for number := 2; ; number++ {
		var line entry
		offset := decoder.InputOffset()
		err := decoder.Decode(&line)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // a killed run may leave half a line
			return first, calls, nil
		}
		starts := line.Endpoint != ""
		if starts {
			calls = append(calls, &call{start: line, from: offset})
		}
		isKnownCall := 0 <= line.Call && line.Call < len(calls)
		isMisnumbered := starts && line.Call != len(calls)-1
		if err != nil || !isKnownCall || isMisnumbered {
			return first, nil, damaged(number)
		}
		c := calls[line.Call]
		c.to = decoder.InputOffset()
		if line.Error != "" {
			c.err = &llm.Error{Code: line.Code, Message: line.Error}
		}
	}
}

func damaged(line int) error { return fmt.Errorf("line %d is damaged; record again", line) }

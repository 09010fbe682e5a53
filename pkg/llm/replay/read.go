package replay

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

// A call is one request and what came of it.
type call struct {
	start entry
	body  []byte
	err   error // in place of a response if there is no status, else after the body
}

func read(file io.Reader) (header, []*call, error) {
	decoder := json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	var first header
	err := decoder.Decode(&first)
	switch { // a later version may change any field but these two, so they come before err
	case first.Format != formatName:
		return first, nil, errors.New("it is not a recording; make one with " + option.Name("Record"))
	case first.Version > formatVersion:
		return first, nil, fmt.Errorf("it has format version %d, and this agentctl reads up to %d; upgrade agentctl, or record again", first.Version, formatVersion)
	case err != nil || first.Version < 1 || len(first.Models) == 0:
		return first, nil, damaged(1)
	}

	var calls []*call
	for number := 2; ; number++ {
		var line entry
		err := decoder.Decode(&line)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) { // a killed run may leave half a line
			return first, calls, nil
		}
		starts := line.Endpoint != ""
		if starts {
			calls = append(calls, &call{start: line})
		}
		if err != nil || line.Call < 0 || line.Call >= len(calls) || (starts && line.Call != len(calls)-1) {
			return first, nil, damaged(number)
		}
		c := calls[line.Call]
		c.body = append(append(c.body, line.Body...), line.Binary...)
		if line.Error != "" {
			c.err = &llm.Error{Code: line.Code, Message: line.Error}
		}
	}
}

func damaged(line int) error { return fmt.Errorf("line %d is damaged; record again", line) }

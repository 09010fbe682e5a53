// Package eventtest checks, for tests, that an event stream is well formed; see [Check].
// The order in which events may come is in grammar.go.
package eventtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
	"agentctl/pkg/agent/eventschema"
)

// Check returns the first way in which ndjson breaks the events' schema or their
// order. It may hold several runs, interleaved.
func Check(ndjson []byte) error {
	if !bytes.HasSuffix(ndjson, []byte("\n")) {
		return errors.New("the stream does not end with a whole line")
	}
	runs := map[string]*run{}
	number := 0
	for line := range bytes.Lines(ndjson) {
		number++
		if err := add(runs, line); err != nil {
			return fmt.Errorf("line %d: %w: %.300s", number, err, bytes.TrimSpace(line))
		}
	}
	for id, run := range runs {
		if !run.done {
			return fmt.Errorf("%s has no done", id)
		}
	}
	return nil
}

// add follows the run of one line, and that of each child inside it.
func add(runs map[string]*run, line []byte) error {
	event, err := parse(line)
	if err != nil {
		return err
	}
	id := event.Head().RunID
	if runs[id] == nil {
		runs[id] = &run{running: map[string]bool{}}
	}
	if err := runs[id].add(event); err != nil {
		return err
	}
	if _, wraps := event.(*agent.Child); wraps {
		return add(runs, []byte(gjson.GetBytes(line, "event").Raw))
	}
	return nil
}

func parse(line []byte) (agent.Event, error) {
	event, err := agent.ParseEvent(line)
	switch {
	case err != nil:
		return nil, err
	case event == nil:
		return nil, errors.New("unknown type")
	case !utf8.Valid(line):
		return nil, errors.New("invalid UTF-8")
	case !bytes.HasPrefix(line, []byte(`{"type":`)):
		return nil, errors.New("type is not the first field")
	}
	byType, err := schemas()
	if err != nil {
		return nil, err
	}
	var value any
	if err := json.Unmarshal(line, &value); err != nil {
		return nil, err
	}
	return event, byType[event.Type()].Validate(value)
}

// schemas returns one schema for each type of event. Their errors say more than those of a oneOf.
var schemas = sync.OnceValues(func() (map[string]*jsonschema.Resolved, error) {
	text, err := eventschema.JSON()
	if err != nil {
		return nil, err
	}
	var whole jsonschema.Schema
	if err := json.Unmarshal(text, &whole); err != nil {
		return nil, err
	}
	byType := map[string]*jsonschema.Resolved{}
	for _, event := range agent.BlankEvents() {
		one := &jsonschema.Schema{Defs: whole.Defs, Ref: "#/$defs/" + event.Type()}
		if byType[event.Type()], err = one.Resolve(nil); err != nil {
			return nil, err
		}
	}
	return byType, nil
})

package batch

import (
	"encoding/json"
	"errors"
	"io"
)

// readItems reads a JSON array, an item at a time.
func readItems(in io.Reader, yield func(entry) bool) error {
	recent := &window{Reader: in}
	decoder := json.NewDecoder(recent)
	number := 1
	_, err := decoder.Token()
	for ; err == nil && decoder.More(); number++ {
		var item json.RawMessage
		if err = decoder.Decode(&item); err != nil {
			break
		}
		recent.advance(decoder.InputOffset())
		text, _ := compact(item)
		if !yield(entry{place: place{"item", number}, number: number, text: text}) {
			return nil
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return badInput("the JSON array ends at item %d without its ]; see why the input was cut short", number)
	case errors.Is(err, errTooLong), errors.As(err, new(*json.SyntaxError)):
		return badInput("item %d of the JSON array: %v; correct it", number, err)
	case err != nil:
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return badInput("the input goes on after its JSON array; give one array, or --input-format lines for a task a line")
	}
	return nil
}

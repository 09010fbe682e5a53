package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
)

const maxDepth = 200

// decode reads one JSON value. Unlike json.Unmarshal it keeps 64-bit integers
// exact, and refuses a repeated key, whose value readers disagree about.
func decode(data []byte) (any, error) {
	if !json.Valid(data) {
		return nil, fmt.Errorf("not valid JSON: %w", json.Unmarshal(data, new(struct{})))
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decodeValue(decoder, 0)
}

func decodeValue(decoder *json.Decoder, depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("nested more than %d levels deep", maxDepth)
	}
	token, err := decoder.Token()
	if number, ok := token.(json.Number); ok {
		return decodeNumber(string(number)), nil
	}
	switch token {
	case json.Delim('['):
		return decodeArray(decoder, depth)
	case json.Delim('{'):
		return decodeObject(decoder, depth)
	}
	return token, err
}

func decodeArray(decoder *json.Decoder, depth int) (any, error) {
	array := []any{}
	for decoder.More() {
		item, err := decodeValue(decoder, depth+1)
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := decoder.Token()
	return array, err
}

func decodeObject(decoder *json.Decoder, depth int) (any, error) {
	object := map[string]any{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		key := token.(string)
		if _, repeated := object[key]; repeated {
			return nil, fmt.Errorf("the key %.80q appears twice in one object", key)
		}
		if object[key], err = decodeValue(decoder, depth+1); err != nil {
			return nil, err
		}
	}
	_, err := decoder.Token()
	return object, err
}

func decodeNumber(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n
	}
	n, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity
	return max(-math.MaxFloat64, min(n, math.MaxFloat64))
}

func isObject(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

// member returns what an object or array holds under key, or nil.
func member(value any, key string) any {
	switch value := value.(type) {
	case map[string]any:
		return value[key]
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i < len(value) {
			return value[i]
		}
	}
	return nil
}

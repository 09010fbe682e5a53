package agent

import (
	"bytes"
	"encoding/json"
)

// marshal is json.Marshal without its escapes for HTML, which would change the
// bytes of answers, arguments and signed state.
func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// compactJSON puts text on one line, leaving its numbers and key order alone.
func compactJSON(text string) (json.RawMessage, error) {
	var out bytes.Buffer
	err := json.Compact(&out, []byte(text))
	return out.Bytes(), err
}

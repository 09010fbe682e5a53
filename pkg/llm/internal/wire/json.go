package wire

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/jsontext"
)

// JSON is a JSON text under construction. Unlike encoding/json, it copies a
// large text once, and costs nothing to set up in a short-lived process.
type JSON []byte

// Raw is valid JSON that [JSON.Add] copies as it is.
type Raw string

// DataURL is a file that [JSON.Add] writes as a data URL.
type DataURL llm.File

// Add appends template, after a comma if one is due. Each ? in it stands for
// the next of values, encoded as by encoding/json.
func (j *JSON) Add(template string, values ...any) {
	out := *j
	if out.endsInValue() && template[0] != '}' && template[0] != ']' {
		out = append(out, ',')
	}
	for _, value := range values {
		var before string
		before, template, _ = strings.Cut(template, "?")
		out = appendValue(append(out, before...), value)
	}
	out = append(out, template...)
	*j = out
}

func (j JSON) endsInValue() bool {
	if len(j) == 0 {
		return false
	}
	last := j[len(j)-1]
	return last != '{' && last != '[' && last != ':'
}

// Format returns the JSON that template and values stand for in [JSON.Add].
func Format(template string, values ...any) JSON {
	var j JSON
	j.Add(template, values...)
	return j
}

// closingRoom is spare capacity after a file, so that appending the closing
// brackets does not copy it.
const closingRoom = 64

func appendValue(out []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return jsontext.AppendString(out, value)
	case int:
		return strconv.AppendInt(out, int64(value), 10)
	case Raw:
		return append(out, clip.Valid(string(value))...)
	case JSON:
		return append(out, value...)
	case []byte:
		return appendBase64(append(out, '"'), value)
	case DataURL:
		out = jsontext.AppendString(out, "data:"+value.MediaType+";base64,")
		return appendBase64(out[:len(out)-1], value.Data)
	}
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("wire: %v", err)) // Request.check has refused what cannot be encoded
	}
	return append(out, data...)
}

func appendBase64(out, data []byte) []byte {
	out = slices.Grow(out, base64.StdEncoding.EncodedLen(len(data))+closingRoom)
	return append(base64.StdEncoding.AppendEncode(out, data), '"')
}

// AddMembers appends the members of object, but for those named.
func (j *JSON) AddMembers(object gjson.Result, except ...string) {
	if !object.IsObject() {
		return
	}
	for key, value := range object.ForEach {
		if !slices.Contains(except, key.Str) {
			j.Add(`?:?`, key.Str, Raw(value.Raw))
		}
	}
}

// Arguments returns a call's arguments as the JSON object that providers want
// in history, even where the model wrote something else.
func Arguments(call llm.ToolCall) Raw {
	if !isJSON(call.Arguments) || !gjson.Parse(call.Arguments).IsObject() {
		return "{}"
	}
	return Raw(call.Arguments)
}

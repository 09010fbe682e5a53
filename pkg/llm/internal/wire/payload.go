package wire

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// isJSON reports whether text is valid JSON. gjson is faster, but does not limit its
// recursion, so a text that may be deeply nested goes to encoding/json.
func isJSON(text string) bool {
	const safeDepth = 5000
	if len(text) > safeDepth && strings.Count(text, "[")+strings.Count(text, "{") > safeDepth {
		return json.Valid([]byte(text))
	}
	return gjson.Valid(text)
}

// Int returns the count at path in value, or 0.
func Int(value gjson.Result, path string) int {
	const plausible = 1 << 30 // sums of counts cannot overflow
	return int(min(max(value.Get(path).Int(), 0), plausible))
}

// IsError reports whether the value of an "error" member holds an error.
func IsError(value gjson.Result) bool {
	switch {
	case value.IsObject():
		return len(value.Map()) > 0
	case value.IsArray():
		return len(value.Array()) > 0
	}
	return value.Str != "" || value.Type == gjson.True
}

// isFailure reports whether a payload that holds no model data is an error, in
// the shape of a wire or of the web framework in front of it.
func isFailure(payload gjson.Result) bool {
	kind := payload.Get("type").Str
	if kind == "error" || IsError(payload.Get("error")) {
		return true
	}
	if kind != "" || payload.Get("choices.0").Exists() {
		return false // one of the wire's own events
	}
	if IsError(payload.Get("detail")) {
		return true
	}
	code := strings.ToLower(payload.Get("code").String())
	isSuccess := slices.Contains([]string{"", "0", "200", "ok", "success"}, code)
	return !isSuccess && payload.Get("message").Str != ""
}

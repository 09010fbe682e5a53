package wire

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// isJSON reports whether text is valid. gjson is the faster judge, but sets no
// limit to its recursion.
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
	return value.Str != "" || value.Type == gjson.True || value.IsObject() && len(value.Map()) > 0 ||
		value.IsArray() && len(value.Array()) > 0
}

// isFailure reports whether a payload that holds no model data is an error, in
// the shape of a wire or of the web framework in front of it.
func isFailure(payload gjson.Result) bool {
	if kind := payload.Get("type").Str; IsError(payload.Get("error")) || kind == "error" {
		return true
	} else if kind != "" || payload.Get("choices.0").Exists() {
		return false
	}
	success := slices.Contains([]string{"", "0", "200", "ok", "success"}, strings.ToLower(payload.Get("code").String()))
	return IsError(payload.Get("detail")) || !success && payload.Get("message").Str != ""
}

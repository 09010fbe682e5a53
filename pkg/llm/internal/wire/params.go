package wire

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// WithParams returns the object with each of params set at its dotted path.
func WithParams(object JSON, params map[string]json.RawMessage) JSON {
	for _, path := range slices.Sorted(maps.Keys(params)) {
		value := JSON(params[path])
		for _, key := range slices.Backward(strings.Split(path, ".")) {
			value = Format(`{?:?}`, key, value)
		}
		object = merge(gjson.ParseBytes(object), gjson.ParseBytes(value))
	}
	return object
}

// merge returns base with the members of over. Objects are merged, and any other
// value of over replaces that of base.
func merge(base, over gjson.Result) JSON {
	if !base.IsObject() || !over.IsObject() {
		return JSON(over.Raw)
	}
	out := Format(`{`)
	out.AddMembers(base, slices.Collect(maps.Keys(over.Map()))...)
	for key, value := range over.ForEach {
		out.Add(`?:?`, key.Str, merge(base.Get(gjson.Escape(key.Str)), value))
	}
	out.Add(`}`)
	return out
}

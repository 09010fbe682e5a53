package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// JSON Schema ignores what it does not know, so a schema that is not what its
// writer meant would pass any answer. This file refuses those.

const (
	assertions = "$ref $dynamicRef $recursiveRef type enum const required properties patternProperties additionalProperties " +
		"unevaluatedProperties propertyNames minProperties maxProperties dependencies dependentRequired dependentSchemas items " +
		"prefixItems additionalItems unevaluatedItems contains minContains maxContains minItems maxItems uniqueItems minLength " +
		"maxLength pattern format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf allOf anyOf oneOf not if then else"
	annotations = "$schema $defs definitions description default examples nullable"
	// tolerated are keywords of other dialects, and plain words, that would pass for typos.
	tolerated = "example id in is note when $def $id defaults components discriminator"
)

// Unwrap returns the schema inside the forms that vendors' APIs take, such as
// {"name":…,"schema":…}, and any other text as it is.
func Unwrap(raw []byte) []byte {
	var members map[string]json.RawMessage
	if json.Unmarshal(raw, &members) != nil {
		return raw
	}
	if kind := string(members["type"]); kind == `"json_schema"` || kind == `"function"` {
		delete(members, "type")
	}
	if hasAssertion(members) {
		return raw
	}
	for _, key := range []string{"schema", "input_schema", "inputSchema", "parameters", "json_schema", "function", "response_format"} {
		if inner := members[key]; strings.HasPrefix(string(inner), "{") {
			return Unwrap(inner)
		}
	}
	return raw
}

func hasAssertion[V any](members map[string]V) bool {
	return slices.ContainsFunc(strings.Fields(assertions), func(keyword string) bool {
		_, found := members[keyword]
		return found
	})
}

// refuseExample catches an answer that was given in place of its schema.
func refuseExample(document any) error {
	members, _ := document.(map[string]any)
	isEmpty := len(members) == 0 || len(members) == 1 && members["$schema"] != nil
	if isEmpty || hasAssertion(members) {
		return nil
	}
	return errors.New(`it has no keyword that checks anything, and looks like an example of an answer; ` +
		`describe the answer, as in {"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"]}`)
}

// refuseTypos catches a mistyped keyword, and a property outside "properties", in one subschema.
func refuseTypos(source any) error {
	members, _ := source.(map[string]any)
	keywords := strings.Fields(assertions + " " + annotations)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(keywords, key) || slices.Contains(strings.Fields(tolerated), key) || strings.HasPrefix(key, "x-") {
			continue
		}
		if i := slices.IndexFunc(keywords, func(keyword string) bool { return nearMiss(key, keyword) }); i >= 0 {
			return fmt.Errorf("unknown keyword %q; did you mean %q?", key, keywords[i])
		}
		_, typed := member(members[key], "type").(string)
		if typed && members["type"] == "object" && members["properties"] == nil {
			return fmt.Errorf(`unknown keyword %.80q; put it inside "properties"`, key)
		}
	}
	return nil
}

// nearMiss reports whether key is probably a misspelling of keyword.
func nearMiss(key, keyword string) bool {
	key = strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(key))
	keyword = strings.ToLower(keyword)
	if len(key) > len(keyword)+2 {
		return false
	}
	sorted := func(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }
	isClose := levenshtein.ComputeDistance(key, keyword) <= 1+len(keyword)/8
	isAnagram := slices.Equal(sorted(key), sorted(keyword))
	isShortForm := key+"imum" == keyword // min and max
	return isClose || isAnagram || isShortForm
}

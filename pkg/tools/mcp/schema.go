package mcp

import (
	"maps"
	"slices"
)

// mended returns a copy of a decoded JSON Schema without the common mistakes for which
// a provider refuses a whole request. It allows what the original meant to.
func mended(value any) any {
	if list, ok := value.([]any); ok {
		list = slices.Clone(list)
		for i, item := range list {
			list[i] = mended(item)
		}
		return list
	}
	original, ok := value.(map[string]any)
	if !ok {
		return value
	}
	schema := maps.Clone(original)
	for keyword, value := range original {
		switch keyword {
		case "default", "const":
		case "properties", "patternProperties", "$defs", "definitions":
			named, _ := value.(map[string]any) // PHP writes an empty object as []
			each := make(map[string]any, len(named))
			for name, inner := range named {
				each[name] = mended(inner)
			}
			schema[keyword] = each
		case "items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not":
			schema[keyword] = mended(value)
			fallthrough
		default:
			if value == nil {
				delete(schema, keyword)
			}
		}
	}
	mendRequired(schema, original)
	types, _ := schema["type"].([]any)
	if (schema["type"] == "array" || slices.Contains(types, "array")) && schema["items"] == nil {
		schema["items"] = map[string]any{}
	}
	return schema
}

// mendRequired moves draft 3's "required": true from each property to their list.
func mendRequired(schema, original map[string]any) {
	required, isList := original["required"].([]any)
	properties, _ := original["properties"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		property, _ := properties[name].(map[string]any)
		if property["required"] == true && !slices.Contains(required, any(name)) {
			required = append(slices.Clip(required), name)
			isList = true
		}
	}
	delete(schema, "required")
	if isList {
		schema["required"] = required
	}
}

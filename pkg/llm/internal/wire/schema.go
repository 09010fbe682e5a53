package wire

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// ToolSchema returns a tool's input schema with a plain object at its root, as
// providers demand. The properties of alternatives at the root become optional
// ones; the tool still checks its arguments against the original.
func ToolSchema(input json.RawMessage) JSON {
	root := gjson.ParseBytes(input)
	refused := []string{"anyOf", "oneOf", "allOf", "$ref", "not", "enum"}
	if root.Get("type").Str == "object" && root.Get("properties").IsObject() && !hasAny(root, refused...) {
		return JSON(input)
	}
	flat := flattener{root: root, seen: map[string]bool{}, forms: map[string][]string{}}
	flat.add(root, true)
	out := Format(`{"type":"object","properties":{`)
	for _, name := range flat.names {
		if forms := flat.forms[name]; len(forms) == 1 {
			out.Add(`?:?`, name, Raw(forms[0]))
		} else {
			out.Add(`?:{"anyOf":[?]}`, name, Raw(strings.Join(forms, ",")))
		}
	}
	out.Add(`}`)
	if len(flat.required) > 0 {
		out.Add(`"required":?`, flat.required)
	}
	out.AddMembers(root, append(refused, "type", "properties", "required")...)
	out.Add(`}`)
	return out
}

// A flattener gathers the properties of a schema and of its branches.
type flattener struct {
	root     gjson.Result
	seen     map[string]bool // references
	names    []string        // of the properties, in order
	required []string
	forms    map[string][]string // each property's distinct schemas
}

// add gathers the properties of schema. Its required ones stay so only if
// alwaysApplies, which is false below anyOf and oneOf.
func (f *flattener) add(schema gjson.Result, alwaysApplies bool) {
	for name, form := range schema.Get("properties").ForEach {
		if f.forms[name.Str] == nil {
			f.names = append(f.names, name.Str)
		}
		if !slices.Contains(f.forms[name.Str], form.Raw) {
			f.forms[name.Str] = append(f.forms[name.Str], form.Raw)
		}
	}
	for _, name := range schema.Get("required").Array() {
		if alwaysApplies && !slices.Contains(f.required, name.Str) {
			f.required = append(f.required, name.Str)
		}
	}
	if ref := schema.Get("$ref").Str; ref != "" && !f.seen[ref] {
		f.seen[ref] = true
		f.add(Resolve(f.root, ref), alwaysApplies)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		for _, branch := range schema.Get(keyword).Array() {
			f.add(branch, alwaysApplies && keyword == "allOf")
		}
	}
}

// Resolve returns the part of root that a $ref points at, if it is in root.
func Resolve(root gjson.Result, ref string) gjson.Result {
	pointer, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil {
		return gjson.Result{}
	}
	for _, key := range strings.Split(pointer, "/")[1:] {
		root = root.Get(gjson.Escape(strings.NewReplacer("~1", "/", "~0", "~").Replace(key)))
	}
	return root
}

// EverySchema reports whether ok holds for schema and for all schemas in it.
func EverySchema(schema gjson.Result, ok func(gjson.Result) bool) bool {
	if !schema.IsObject() || !ok(schema) {
		return false
	}
	for keyword, value := range schema.ForEach {
		switch keyword.Str {
		case "items":
			if !EverySchema(value, ok) {
				return false
			}
		case "properties", "$defs", "definitions", "anyOf", "allOf", "oneOf":
			for _, inner := range value.ForEach {
				if !EverySchema(inner, ok) {
					return false
				}
			}
		}
	}
	return true
}

// Closed reports whether schema forbids unknown properties, if it describes an
// object, and uses none of the given keywords.
func Closed(schema gjson.Result, without ...string) bool {
	isObject := schema.Get("properties").Exists() || strings.Contains(schema.Get("type").Raw, `"object"`)
	if isObject && schema.Get("additionalProperties").Type != gjson.False {
		return false
	}
	return !hasAny(schema, without...)
}

func hasAny(schema gjson.Result, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return schema.Get(keyword).Exists() })
}

// Enforceable returns a form of an answer's schema for which takes holds, if
// there is one. Vendors enforce only objects that forbid unknown properties, so
// that is added where every answer would still fit the original.
func Enforceable(schema []byte, takes func(gjson.Result) bool) (_ JSON, ok bool) {
	if takes(gjson.ParseBytes(schema)) {
		return schema, true
	}
	var closed JSON
	if closeObjects(&closed, gjson.ParseBytes(schema)) && takes(gjson.ParseBytes(closed)) {
		return closed, true
	}
	return schema, false
}

// canClose reports whether forbidding unknown properties in schema is sure not to
// rule out a property that another of its keywords demands.
func canClose(schema gjson.Result) bool {
	if !schema.IsObject() {
		return false
	}
	if hasAny(schema, "allOf", "oneOf", "not", "if", "minProperties", "patternProperties",
		"dependentRequired", "dependentSchemas", "dependencies") {
		return false
	}
	if hasAny(schema, "properties") && hasAny(schema, "anyOf", "$ref") {
		return false
	}
	properties := schema.Get("properties").Map()
	isUndeclared := func(name gjson.Result) bool { return !properties[name.Str].Exists() }
	return !slices.ContainsFunc(schema.Get("required").Array(), isUndeclared)
}

// closeObjects writes schema with "additionalProperties": false in each object. It
// reports false, and leaves out unusable, if any of them cannot be closed.
func closeObjects(out *JSON, schema gjson.Result) bool {
	if !canClose(schema) {
		return false
	}
	ok := true
	out.Add(`{`)
	for keyword, value := range schema.ForEach {
		out.Add(`?:`, keyword.Str)
		switch keyword.Str {
		case "items":
			ok = ok && closeObjects(out, value)
		case "anyOf":
			out.Add(`[`)
			for _, inner := range value.ForEach {
				ok = ok && closeObjects(out, inner)
			}
			out.Add(`]`)
		case "properties", "$defs", "definitions":
			out.Add(`{`)
			for name, inner := range value.ForEach {
				out.Add(`?:`, name.Str)
				ok = ok && closeObjects(out, inner)
			}
			out.Add(`}`)
		default:
			out.Add(`?`, Raw(value.Raw))
		}
	}
	// An object that lists no properties is meant to hold any.
	if len(schema.Get("properties").Map()) > 0 && !hasAny(schema, "additionalProperties") {
		out.Add(`"additionalProperties":false`)
	}
	out.Add(`}`)
	return ok
}

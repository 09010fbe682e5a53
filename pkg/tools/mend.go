package tools

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxMendDepth bounds the work on a schema that refers to itself.
const maxMendDepth = 8

// Mend returns the arguments that a model plainly meant for a tool: "2" where its
// schema wants an integer, an object or array that came as a string, no null where
// none is allowed. What is right, or beyond mending, stays as it is.
//
// [Set.Call] does this itself. A caller needs it to judge a call beforehand.
func (s *Set) Mend(name, arguments string) string {
	tool, known := s.tools[name]
	if !known || !json.Valid([]byte(arguments)) {
		return arguments
	}
	given, root := gjson.Parse(arguments), gjson.ParseBytes(tool.Input)
	if given.Type == gjson.Null {
		return "{}"
	}
	if inner, ok := unquoted(given); ok && inner.IsObject() {
		given = inner
	}
	if !given.IsObject() {
		return arguments
	}
	return mendObject(given, shapeOf(root, root), 0)
}

// A shape is the alternatives that a schema allows for one value.
type shape struct {
	root    gjson.Result
	options []gjson.Result
}

func shapeOf(root, schema gjson.Result) shape {
	const maxVisits = 32
	s := shape{root: root}
	for queue, visits := []gjson.Result{schema}, 0; len(queue) > 0; queue, visits = queue[1:], visits+1 {
		next := queue[0]
		switch branches := slices.Concat(next.Get("anyOf").Array(), next.Get("oneOf").Array()); {
		case visits == maxVisits:
			return shape{root, []gjson.Result{{}}} // as if anything were allowed
		case next.Get("type").Exists():
			s.options = append(s.options, next)
		case strings.HasPrefix(next.Get("$ref").Str, "#/"):
			target := root
			for key := range strings.SplitSeq(next.Get("$ref").Str[2:], "/") {
				target = target.Get(gjson.Escape(key))
			}
			queue = append(queue, target)
		case len(branches) > 0:
			queue = append(queue, branches...)
		default:
			s.options = append(s.options, next)
		}
	}
	return s
}

// allowing returns the options that take a value of this type.
func (s shape) allowing(kind string) []gjson.Result {
	return slices.DeleteFunc(slices.Clone(s.options), func(option gjson.Result) bool {
		types := option.Get("type").Array()
		return len(types) > 0 && !slices.ContainsFunc(types, func(t gjson.Result) bool {
			return t.Str == kind || t.Str == "number" && kind == "integer"
		})
	})
}

func (s shape) allows(kind string) bool { return len(s.allowing(kind)) > 0 }

func typeOf(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	case value.Type == gjson.Number && value.Num == math.Trunc(value.Num):
		return "integer"
	}
	return strings.ToLower(value.Type.String())
}

// unquoted returns the JSON that a string holds.
func unquoted(value gjson.Result) (gjson.Result, bool) {
	text := strings.TrimSpace(value.Str)
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
		text = strings.ToLower(text)
	}
	return gjson.Parse(text), json.Valid([]byte(text))
}

func mend(value gjson.Result, s shape, depth int) string {
	if depth == maxMendDepth {
		return value.Raw
	}
	if !s.allows(typeOf(value)) {
		switch inner, ok := unquoted(value); {
		case ok && inner.Type != gjson.Null && s.allows(typeOf(inner)):
			value = inner
		case value.Type == gjson.Number && s.allows("string"):
			return `"` + value.Raw + `"`
		case value.IsObject() && s.allows("array"):
			value = gjson.Parse("[" + value.Raw + "]")
		}
	}
	switch kind := typeOf(value); {
	case kind == "object":
		return mendObject(value, s, depth)
	case kind == "array":
		return mendArray(value, s, depth)
	case kind == "integer" && strings.ContainsAny(value.Raw, ".eE") && math.Abs(value.Num) < 1<<53 && !s.allows("number") && s.allows("integer"):
		return strconv.FormatInt(int64(value.Num), 10) // a schema takes 2.0 for an integer, and a tool may not
	}
	return value.Raw
}

func mendObject(object gjson.Result, s shape, depth int) string {
	options := s.allowing("object")
	if len(options) != 1 {
		return object.Raw
	}
	declared := map[string]shape{}
	for name, schema := range options[0].Get("properties").Map() {
		declared[name] = shapeOf(s.root, schema)
	}
	var members []string
	changed := false
	object.ForEach(func(key, value gjson.Result) bool {
		mended := value.Raw
		if member, known := declared[key.Str]; known && value.Type == gjson.Null && !member.allows("null") {
			changed = true
			return true
		} else if known {
			mended = mend(value, member, depth+1)
		}
		members, changed = append(members, key.Raw, mended), changed || mended != value.Raw
		return true
	})
	if !changed {
		return object.Raw
	}
	var pairs []string
	for pair := range slices.Chunk(members, 2) {
		pairs = append(pairs, pair[0]+":"+pair[1])
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

func mendArray(array gjson.Result, s shape, depth int) string {
	options := s.allowing("array")
	if len(options) != 1 || !options[0].Get("items").IsObject() || options[0].Get("prefixItems").Exists() {
		return array.Raw
	}
	each, changed := shapeOf(s.root, options[0].Get("items")), false
	var items []string
	for _, item := range array.Array() {
		mended := mend(item, each, depth+1)
		items, changed = append(items, mended), changed || mended != item.Raw
	}
	if !changed {
		return array.Raw
	}
	return "[" + strings.Join(items, ",") + "]"
}

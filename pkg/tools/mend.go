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

// A shape is what a schema allows for one value. It remembers the shapes inside
// it, so that a long array costs its own size, and not that times the schema's.
type shape struct {
	root    gjson.Result
	options map[string][]gjson.Result // by type; "" stands for any
	members map[string]*shape
	item    *shape
}

// shapeOf collects what schema allows, through $ref, anyOf and oneOf. root is the whole document.
func shapeOf(root, schema gjson.Result) *shape {
	const maxVisits = 32
	s := &shape{root: root, options: map[string][]gjson.Result{}}
	queue := []gjson.Result{schema}
	for visits := 0; visits < len(queue); visits++ {
		next := queue[visits]
		branches := slices.Concat(next.Get("anyOf").Array(), next.Get("oneOf").Array())
		switch {
		case visits == maxVisits:
			return shapeOf(root, gjson.Result{}) // as if anything were allowed
		case next.Get("type").Exists():
			for _, kind := range next.Get("type").Array() {
				s.options[kind.Str] = append(s.options[kind.Str], next)
			}
		case strings.HasPrefix(next.Get("$ref").Str, "#/"):
			target := root
			for key := range strings.SplitSeq(next.Get("$ref").Str[2:], "/") {
				target = target.Get(gjson.Escape(key))
			}
			queue = append(queue, target)
		case len(branches) > 0:
			queue = append(queue, branches...)
		default:
			s.options[""] = append(s.options[""], next)
		}
	}
	return s
}

func (s *shape) allows(kind string) bool {
	if s.options[kind] != nil || s.options[""] != nil {
		return true
	}
	return kind == "integer" && s.allows("number")
}

// only returns the one option for a value of this type, or else one that says nothing.
func (s *shape) only(kind string) gjson.Result {
	if options := slices.Concat(s.options[kind], s.options[""]); len(options) == 1 {
		return options[0]
	}
	return gjson.Result{}
}

// member returns nil for a name that the schema does not declare.
func (s *shape) member(name string) *shape {
	if s.members == nil {
		s.members = map[string]*shape{}
		for name, schema := range s.only("object").Get("properties").Map() {
			s.members[name] = shapeOf(s.root, schema)
		}
	}
	return s.members[name]
}

func (s *shape) eachItem() *shape {
	if s.item == nil {
		var items gjson.Result
		if array := s.only("array"); !array.Get("prefixItems").Exists() {
			items = array.Get("items")
		}
		s.item = shapeOf(s.root, items)
	}
	return s.item
}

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

// mend returns the JSON of value, converted to a type that s allows if that is needed and possible.
func mend(value gjson.Result, s *shape, depth int) string {
	if depth == maxMendDepth {
		return value.Raw
	}
	if !s.allows(typeOf(value)) {
		inner, ok := unquoted(value)
		switch {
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
	case kind == "integer" && s.allows("integer") && !s.allows("number"):
		return asInteger(value)
	}
	return value.Raw
}

// asInteger writes 2.0 or 2e0 as 2. A schema takes those for integers, and a tool may not.
func asInteger(number gjson.Result) string {
	const maxExact = 1 << 53
	if strings.ContainsAny(number.Raw, ".eE") && math.Abs(number.Num) < maxExact {
		return strconv.FormatInt(int64(number.Num), 10)
	}
	return number.Raw
}

func mendObject(object gjson.Result, s *shape, depth int) string {
	type member struct{ key, value string }
	var members []member
	changed := false
	for key, value := range object.ForEach {
		mended := value.Raw
		if declared := s.member(key.Str); declared != nil {
			if value.Type == gjson.Null && !declared.allows("null") {
				changed = true
				continue
			}
			mended = mend(value, declared, depth+1)
		}
		members = append(members, member{key.Raw, mended})
		changed = changed || mended != value.Raw
	}
	if !changed {
		return object.Raw
	}
	var pairs []string
	for _, m := range members {
		pairs = append(pairs, m.key+":"+m.value)
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

func mendArray(array gjson.Result, s *shape, depth int) string {
	changed := false
	var items []string
	for _, item := range array.Array() {
		mended := mend(item, s.eachItem(), depth+1)
		items = append(items, mended)
		changed = changed || mended != item.Raw
	}
	if !changed {
		return array.Raw
	}
	return "[" + strings.Join(items, ",") + "]"
}

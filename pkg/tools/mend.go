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

func shapeOf(root, schema gjson.Result) *shape {
	const maxVisits = 32
	s := &shape{root: root, options: map[string][]gjson.Result{}}
	for queue, visits := []gjson.Result{schema}, 0; len(queue) > 0; queue, visits = queue[1:], visits+1 {
		next := queue[0]
		switch branches := slices.Concat(next.Get("anyOf").Array(), next.Get("oneOf").Array()); {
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
	return s.options[kind] != nil || s.options[""] != nil || kind == "integer" && s.allows("number")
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

func mend(value gjson.Result, s *shape, depth int) string {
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

func mendObject(object gjson.Result, s *shape, depth int) string {
	var members []string
	changed := false
	object.ForEach(func(key, value gjson.Result) bool {
		mended := value.Raw
		if member := s.member(key.Str); member != nil && value.Type == gjson.Null && !member.allows("null") {
			changed = true
			return true
		} else if member != nil {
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

func mendArray(array gjson.Result, s *shape, depth int) string {
	changed := false
	var items []string
	for _, item := range array.Array() {
		mended := mend(item, s.eachItem(), depth+1)
		items, changed = append(items, mended), changed || mended != item.Raw
	}
	if !changed {
		return array.Raw
	}
	return "[" + strings.Join(items, ",") + "]"
}

package ollama

import (
	"slices"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm/internal/wire"
)

// maxInlined stops references that multiply from growing a schema without end.
const maxInlined = 256 << 10

// inlineSchema rewrites a tool's schema in the few keywords that the server
// keeps: it drops $ref, oneOf, allOf and const, and refuses boolean schemas.
func inlineSchema(schema wire.JSON) wire.JSON {
	in := inliner{root: gjson.ParseBytes(schema), open: []string{"#"}}
	in.schema(in.root)
	return in.out
}

type inliner struct {
	root     gjson.Result
	open     []string // the references being inlined
	followed int      // bytes of them so far
	out      wire.JSON
}

func (in *inliner) schema(schema gjson.Result) {
	in.out.Add(`{`)
	in.keywords(schema, map[string]bool{})
	in.out.Add(`}`)
}

// keywords writes the keywords of schema, and then those of the schemas that it
// includes by allOf or $ref. Of two with the same name, the first wins.
func (in *inliner) keywords(schema gjson.Result, written map[string]bool) {
	if !schema.IsObject() {
		return
	}
	for key, value := range schema.ForEach {
		keyword := key.Str
		switch keyword {
		case "$ref", "allOf", "$defs", "definitions":
			continue
		case "oneOf":
			keyword = "anyOf"
		case "const":
			keyword, value = "enum", gjson.Parse("["+value.Raw+"]")
		}
		if !written[keyword] {
			written[keyword] = true
			in.keyword(keyword, value)
		}
	}
	for _, part := range schema.Get("allOf").Array() {
		in.keywords(part, written)
	}
	if ref := schema.Get("$ref").Str; ref != "" && !slices.Contains(in.open, ref) && in.followed < maxInlined {
		target := wire.Resolve(in.root, ref)
		in.followed += len(target.Raw)
		in.open = append(in.open, ref)
		in.keywords(target, written)
		in.open = in.open[:len(in.open)-1]
	}
}

func (in *inliner) keyword(keyword string, value gjson.Result) {
	in.out.Add(`?:`, keyword)
	switch {
	case keyword == "properties" && value.IsObject():
		in.out.Add(`{`)
		for name, property := range value.ForEach {
			in.out.Add(`?:`, name.Str)
			in.schema(property)
		}
		in.out.Add(`}`)
	case value.IsArray() && slices.Contains([]string{"anyOf", "items", "prefixItems"}, keyword):
		in.out.Add(`[`)
		for _, branch := range value.ForEach {
			in.schema(branch)
		}
		in.out.Add(`]`)
	case value.IsObject() && (keyword == "items" || keyword == "additionalProperties"):
		in.schema(value)
	default:
		in.out.Add(`?`, wire.Raw(value.Raw))
	}
}

package openai

import (
	"github.com/tidwall/gjson"

	"agentctl/pkg/llm/internal/wire"
)

// schemaName is what the API is told to call the answer's schema.
const schemaName = "answer"

// sendsSchema reports whether the server is asked to enforce the answer's schema.
func (d Dialect) sendsSchema(req *wire.Request) bool {
	switch {
	case len(req.Schema) == 0, d.Schema == SchemaNever:
		return false
	case d.Schema == SchemaWithTools:
		return gjson.GetBytes(req.Schema, "type").Str == "object" && req.Try(wire.Schema)
	}
	return len(req.Tools) == 0 && req.Try(wire.Schema)
}

// isStrict reports whether strict mode takes schema. Outside that mode a schema
// only guides the model.
func isStrict(root gjson.Result) bool {
	if root.Get("type").Str != "object" || root.Get("anyOf").Exists() {
		return false
	}
	return wire.EverySchema(root, func(schema gjson.Result) bool {
		typed := schema.Get("type").Exists() || schema.Get("$ref").Exists() || schema.Get("anyOf").Exists()
		allRequired := len(schema.Get("required").Array()) == len(schema.Get("properties").Map())
		return typed && allRequired && wire.Closed(schema, "allOf", "oneOf", "not", "if", "dependentRequired",
			"dependentSchemas", "patternProperties", "propertyNames", "uniqueItems", "contains", "prefixItems")
	})
}

package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// The two drafts that the library knows.
const (
	draft7    = "http://json-schema.org/draft-07/schema#"
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
)

// upgradeDraft returns the known draft nearest to the document's own, and
// rewrites what that draft could not read.
func upgradeDraft(document any) string {
	declared, _ := member(document, "$schema").(string)
	if declared == "" || strings.Contains(declared, "/draft-04/") { // OpenAPI 3.0 declares none
		upgradeBounds(document)
	}
	components, isOpenAPI := member(member(document, "components"), "schemas").(map[string]any)
	if isOpenAPI && member(document, "$defs") == nil {
		document.(map[string]any)["$defs"] = components
	}
	if strings.Contains(declared, "/draft-0") {
		return draft7
	}
	return draft2020
}

// upgradeBounds rewrites draft 4's {"minimum":1,"exclusiveMinimum":true}.
func upgradeBounds(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			upgradeBounds(item)
		}
	case map[string]any:
		for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
			switch value[flag] {
			case true:
				if value[bound] != nil { // or else it is the name of a property
					value[flag] = value[bound]
				}
			case false:
				delete(value, flag)
			}
		}
		for _, item := range value {
			upgradeBounds(item)
		}
	}
}

// adapt repairs, in one subschema, what the library would silently misread.
// source is the same subschema as decode read it.
func adapt(s *jsonschema.Schema, source any, draft string) error {
	for _, name := range append([]string{s.Type}, s.Types...) {
		if !slices.Contains([]string{"", "array", "boolean", "integer", "null", "number", "object", "string"}, name) {
			return fmt.Errorf("unknown type %q; use string, number, integer, boolean, array, object or null", name)
		}
	}
	// The library rounds the integers in a schema to float64.
	if values, ok := member(source, "enum").([]any); ok {
		s.Enum = values
	}
	if value := member(source, "const"); value != nil {
		s.Const = &value
	}
	if draft == draft2020 {
		acceptOlderKeywords(s)
	}
	if name, ok := strings.CutPrefix(s.Ref, "#/components/schemas/"); ok {
		s.Ref = "#/$defs/" + name
	}
	return nil
}

// acceptNull reads OpenAPI's "nullable".
func acceptNull(s *jsonschema.Schema) {
	if s.Type != "" {
		s.Types = []string{s.Type, "null"}
		s.Type = ""
	}
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	combinesOthers := s.AllOf != nil || s.AnyOf != nil || s.OneOf != nil
	if s.If == nil && (s.Ref != "" || combinesOthers) {
		// The other schemas now apply only to a value that is not null.
		s.If = &jsonschema.Schema{Type: "null"}
		s.Else = &jsonschema.Schema{Ref: s.Ref, AllOf: s.AllOf, AnyOf: s.AnyOf, OneOf: s.OneOf}
		s.Ref = ""
		s.AllOf, s.AnyOf, s.OneOf = nil, nil, nil
	}
}

// acceptOlderKeywords is for schemas of draft 2019-09, and older ones that name
// no draft.
func acceptOlderKeywords(s *jsonschema.Schema) {
	if s.ItemsArray != nil {
		s.PrefixItems, s.ItemsArray = s.ItemsArray, nil
		s.Items, s.AdditionalItems = s.AdditionalItems, nil
	}
	if s.DependentRequired == nil {
		s.DependentRequired, s.DependencyStrings = s.DependencyStrings, nil
	}
	if s.DependentSchemas == nil {
		s.DependentSchemas, s.DependencySchemas = s.DependencySchemas, nil
	}
	if ref, ok := s.Extra["$recursiveRef"].(string); ok && s.Ref == "" {
		s.Ref = ref
	}
}

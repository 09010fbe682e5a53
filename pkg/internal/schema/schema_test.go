package schema_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"agentctl/pkg/internal/schema"
)

func TestValidate(t *testing.T) {
	const tree = `{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#"}}}}`
	for _, c := range []struct{ name, schema, fits, misses, reason string }{
		{"type", `{"properties":{"a":{"type":"string"}}}`, `{"a":""}`, `{"a":null}`, `at /properties/a: type: null has type "null", want "string"`},
		{"required", `{"required":["a"]}`, `{"a":1}`, `{}`, `required: missing properties: ["a"]`},
		{"syntax", `true`, `1`, `1 2`, "not valid JSON"},
		{"repeated key", `{}`, `[{"a":1},{"a":1}]`, `[{"a":1,"\u0061":2}]`, `"a" appears twice`},
		{"depth", `{}`, `[[[]]]`, strings.Repeat("[", 300) + strings.Repeat("]", 300), "levels deep"},
		{"big integer", `{"type":"integer"}`, strings.Repeat("9", 400), `1.5`, `want "integer"`},
		{"big const", `{"const":9007199254740993}`, `9007199254740993`, `9007199254740992`, "const"},
		{"big enum", `{"items":{"enum":[18446744073709551615]}}`, `[18446744073709551615]`, `[18446744073709551614]`, "enum"},
		{"big unique", `{"uniqueItems":true}`, `[9007199254740993,9007199254740992]`, `[1,1.0]`, "equal"},
		{"cents", `{"items":{"multipleOf":0.01}}`, `[19.99,0.07,3,"x",-4.35]`, `[19.99,0.075]`, "multipleOf"},
		{"recursion", tree, `{"kids":[{"kids":[]}]}`, `{"kids":[{"kids":[1]}]}`, `want "object"`},
		{"anchor", `{"$id":"a.json","items":{"$ref":"#n"},"$defs":{"x":{"$anchor":"n","type":"null"}}}`, `[null]`, `[1]`, `want "null"`},
		{"escaped pointer", `{"$ref":"#/$defs/a~1b%20c","$defs":{"a/b c":{"type":"null"}}}`, `null`, `1`, `want "null"`},
		{"draft 4", `{"$schema":"http://json-schema.org/draft-04/schema#","minimum":1,"exclusiveMinimum":true}`, `2`, `1`, "exclusiveMinimum"},
		{"draft 7", `{"$schema":"http://json-schema.org/draft-07/schema","items":[{"$ref":"#/definitions/n"}],"definitions":{"n":{"type":"null"}}}`, `[null,1]`, `[1]`, `want "null"`},
		{"draft 2019", `{"$schema":"https://json-schema.org/draft/2019-09/schema","items":[{"type":"null"}]}`, `[null,1]`, `[1]`, `want "null"`},
		{"draft 2020", `{"prefixItems":[{"type":"null"}]}`, `[null,1]`, `[1]`, `want "null"`},
		{"old keyword, no draft", `{"dependencies":{"a":["b"]}}`, `{"a":1,"b":1}`, `{"a":1}`, "missing"},
		{"long value", `{"type":"integer"}`, `1`, `"` + strings.Repeat("é", 1<<20) + `"`, `want "integer"`},
		{"exponential", `{"anyOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`, `[[[]]]`, strings.Repeat("[", 60) + strings.Repeat("]", 60), "too deeply nested"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, err := schema.Compile([]byte(c.schema))
			if err != nil {
				t.Fatal(err)
			}
			if err := s.Validate([]byte(c.fits)); err != nil {
				t.Errorf("Validate(%s) = %v", c.fits, err)
			}
			if err := s.Validate([]byte(c.misses)); err == nil || !strings.Contains(err.Error(), c.reason) || len(err.Error()) > 600 {
				t.Errorf("Validate(%.80s) = %.800v, want a short reason with %q", c.misses, err, c.reason)
			}
		})
	}
}

func TestCompileRefuses(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a $ref was fetched") }))
	defer server.Close()
	doubling := `{"$ref":"#/$defs/0","$defs":{"40":{}`
	for i := range 40 {
		doubling += fmt.Sprintf(`,"%d":{"allOf":[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[2]d"}]}`, i, i+1)
	}
	for text, reason := range map[string]string{
		`{`:                             "not valid JSON",
		`null`:                          "must be a JSON object",
		`{"type":"str"}`:                "unknown type",
		`{"properties":{"a":null}}`:     "",
		`{"pattern":"(?!a)"}`:           "pattern",
		`{"$ref":"` + server.URL + `"}`: "never fetched",
		`{"$ref":"file:///a.json"}`:     "never fetched",
		`{"$ref":"#/$defs/missing"}`:    "missing",
		`{"$ref":"#/not"}`:              "cannot follow",
		`{"$ref":"#"}`:                  "circle",
		`{"$REF":"#"}`:                  "circle",
		`{"$dynamicAnchor":"a","not":{"$dynamicRef":"#a"}}`:                                 "circle",
		`{"items":{"$id":"x","anyOf":[{"$ref":"y"}]},"$defs":{"y":{"$id":"y","$ref":"x"}}}`: "circle",
		doubling + "}}": "multiply",
	} {
		if _, err := schema.Compile([]byte(text)); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("Compile(%.80s) = %v, want %q", text, err, reason)
		}
	}
}

func TestCompileLooselySkipsOnlyForeignPatterns(t *testing.T) {
	s, err := schema.CompileLoosely([]byte(`{"prefixItems":[{"pattern":"^(?!a)"},{"pattern":"^b"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	if fits, misses := s.Validate([]byte(`["a","b"]`)), s.Validate([]byte(`["a","a"]`)); fits != nil || misses == nil {
		t.Errorf("got %v and %v, want only the second to fail", fits, misses)
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"items":{"$ref":"#/$defs/a"},"$defs":{"a":{"anyOf":[{"$ref":"#"},{"multipleOf":0.1}]}}}`, `[[1],0.3]`)
	f.Add(`{"$id":"a","$dynamicAnchor":"n","properties":{"a":{"$dynamicRef":"#n"}},"not":{"const":1}}`, `{"a":{"a":1}}`)
	f.Fuzz(func(t *testing.T, text, value string) {
		s, err := schema.Compile([]byte(text))
		if err == nil {
			err = s.Validate([]byte(value))
		}
		if err != nil && len(err.Error()) > 1000 {
			t.Errorf("a message of %d bytes", len(err.Error()))
		}
	})
}

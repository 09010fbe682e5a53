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
		{"many cents", `{"items":{"multipleOf":0.01}}`, cents(5000, "%d.%02d"), cents(5000, "%d.%02d1"), "many more"},
		{"date", `{"anyOf":[{"type":"string","format":"date"},{"type":"null"}]}`, `"2028-02-29"`, `"2027-02-29"`, "2027-02-29 is not a date such as"},
		{"place of a format", `{"items":{"format":"uuid"}}`, `[]`, `["x"]`, "at /items: x is not a UUID"},
		{"date-time", `{"format":"date-time"}`, `"2030-01-31T23:59:00.5+01:00"`, `"2030-01-31T24:00:00Z"`, "date-time"},
		{"either format", `{"items":{"oneOf":[{"format":"ipv4"},{"format":"ipv6"}]}}`, `["10.0.0.1","::1"]`, `["10.0.0"]`, "oneOf"},
		{"email", `{"propertyNames":{"format":"email"}}`, `{"a@b.test":1}`, `{"A <a@b.test>":1}`, "email"},
		{"uri", `{"format":"uri"}`, `"https://a.test/b"`, `"a.test"`, "URI"},
		{"uuid", `{"format":"uuid"}`, `"123e4567-e89b-12d3-a456-426614174000"`, `"123"`, "UUID"},
		{"duration", `{"format":"duration"}`, `"P1DT2.5S"`, `"P1DT"`, "duration"},
		{"lookahead", `{"pattern":"^(?!\\.)(?!.*\\.\\.)[a-z.\\u00e9]+(?<!\\.)$"}`, `"a.é"`, `"a..b"`, "pattern"},
		{"lookahead in a key", `{"patternProperties":{"^(?!x-)":{"type":"string"}}}`, `{"a.b":"c","x-n":1}`, `{"a/b":1}`, "patternProperties/^(?!x-)"},
		{"lookahead that closes an object", `{"patternProperties":{"^(?!x-)":{}},"additionalProperties":false}`, `{"a":1}`, `{"x-a":1}`, "x-a"},
		{"backreference", `{"pattern":"^(\\w)\\1$"}`, `"aa"`, `"ab"`, "pattern"},
		{"lookahead and a final newline", `{"pattern":"^(?=a)\\w+$"}`, `"ab"`, `"ab\n"`, "pattern"},
		{"lookahead and other digits", `{"pattern":"^(?!0)\\d$"}`, `"3"`, `"٣"`, "pattern"},
		{"nullable", `{"items":{"type":"string","enum":["a"],"nullable":true,"example":"a","x-order":1}}`, `["a",null]`, `["b"]`, "enum"},
		{"OpenAPI", `{"items":{"nullable":true,"allOf":[{"$ref":"#/components/schemas/N"}]},"components":{"schemas":{"N":{"type":"integer","format":"int32","minimum":1,"exclusiveMinimum":true}}}}`, `[2,null]`, `[1]`, "exclusiveMinimum"},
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

func cents(count int, format string) string {
	numbers := make([]string, count)
	for i := range numbers {
		numbers[i] = fmt.Sprintf(format, i/100, i%100)
	}
	return "[" + strings.Join(numbers, ",") + "]"
}

func TestUnwrap(t *testing.T) {
	const inner = `{"type":"object","properties":{"schema":{"type":"null"}}}`
	for _, wrapper := range []string{
		`%s`, `{"name":"a","strict":true,"schema":%s}`, `{"name":"a","description":"b","input_schema":%s}`,
		`{"type":"json_schema","json_schema":{"name":"a","schema":%s}}`, `{"type":"function","function":{"name":"a","parameters":%s}}`,
	} {
		if got := schema.Unwrap(fmt.Appendf(nil, wrapper, inner)); string(got) != inner {
			t.Errorf("%s: got %s", wrapper, got)
		}
	}
}

// A timeout must not count as "no match", which would pass under "not", nor be paid for each value.
func TestEndlessBacktrackingFailsTheValue(t *testing.T) {
	s, err := schema.Compile([]byte(`{"items":{"not":{"pattern":"^(?=a)(a+)+$"}}}`))
	if err != nil {
		t.Fatal(err)
	}
	endless := `"` + strings.Repeat("a", 100) + `!",`
	err = s.Validate([]byte("[" + strings.Repeat(endless, 500) + "1]"))
	if err == nil || !strings.Contains(err.Error(), "takes too long") {
		t.Errorf("got %v, want a timeout", err)
	}
	if err := s.Validate([]byte(`["b"]`)); err != nil {
		t.Errorf("the next validation: %v", err)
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
		`{`:                                 "not valid JSON",
		`null`:                              "must be a JSON object",
		`{"type":"str"}`:                    "unknown type",
		`{"properties":{"a":null}}`:         "",
		`{"pattern":"(?=a"}`:                "pattern",
		`{"type":"object","requird":["a"]}`: `"required"`,
		`{"items":{"min_length":1}}`:        `"minLength"`,
		`{"tyep":"string"}`:                 `"type"`,
		`{"approve":"boolean"}`:             "example of an answer",
		`{"title":"string","description":"string"}`:         "example of an answer",
		`{"type":"object","a":{"type":"string"}}`:           `inside "properties"`,
		`{"properties":{"a":"string"}}`:                     "wrong kind",
		`{"$ref":"` + server.URL + `"}`:                     "never fetched",
		`{"$ref":"file:///a.json"}`:                         "never fetched",
		`{"$ref":"#/$defs/missing"}`:                        `the $ref "#/$defs/missing" leads nowhere`,
		`{"$ref":"#/$defs/Address","$defs":{"address":{}}}`: `did you mean "#/$defs/address"`,
		`{"$ref":"#/allOf/1","allOf":[{}]}`:                 "leads nowhere",
		`{"$ref":"#anchor"}`:                                "leads nowhere",
		`{"$ref":"#/not"}`:                                  "leads nowhere",
		`{"$ref":"#"}`:                                      "circle",
		`{"$REF":"#"}`:                                      `"$ref"`,
		`{"$dynamicAnchor":"a","not":{"$dynamicRef":"#a"}}`: "circle",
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
	f.Add(`{"patternProperties":{"^(?!b)":{"pattern":"(?<=a)\\b"}},"propertyNames":{"pattern":"(?=a)"}}`, `{"a":"a"}`)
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

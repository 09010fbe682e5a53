package eventschema_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"agentctl/pkg/agent/eventschema"
)

func load(t *testing.T) *jsonschema.Schema {
	t.Helper()
	text, err := eventschema.JSON()
	if err != nil {
		t.Fatal(err)
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	return &schema
}

func TestSchema(t *testing.T) {
	schema, err := load(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	const (
		inStep = `"runId":"r","stepIndex":0`
		ended  = `"type":"tool_end",` + inStep + `,"callId":"c","toolName":"t","result":"","duration":1`
		done   = `"type":"done","runId":"r","result":{"runId":"r","model":"m","usage":null,"cost":null,"duration":1,"toolErrors":0,"warnings":0`
	)
	for fields, valid := range map[string]bool{
		`"type":"llm_token",` + inStep + `,"token":"a"`:             true,
		`"type":"llm_token",` + inStep + `,"token":"a","id":7`:      true,
		`"type":"llm_token",` + inStep + `,"token":""`:              false,
		`"type":"llm_token",` + inStep:                              false,
		`"type":"llm_token","runId":"r","token":"a"`:                false,
		`"type":"step_start","runId":"r","stepIndex":null`:          false,
		`"type":"step_start","runId":"r","stepIndex":-1`:            false,
		`"type":"novel","runId":"r"`:                                false,
		`"type":"warning","runId":"r","warning":"w","code":"novel"`: true,
		`"type":"error","runId":"r","error":"e","code":null`:        false,

		`"type":"llm_stream",` + inStep + `,"event":{"type":"done","stopReason":"end"}`:  true,
		`"type":"llm_stream",` + inStep + `,"event":{"type":"done","stopReason":"stop"}`: false,
		`"type":"llm_stream",` + inStep + `,"event":{"type":"usage","inputTokens":1}`:    false,

		ended + `,"isError":false`:                 true,
		ended + `,"isError":true,"code":"timeout"`: true,
		ended + `,"isError":true`:                  false,

		done + `,"steps":[],"status":"completed","output":[1],"error":null,"code":null}`:   true,
		done + `,"steps":null,"status":"completed","output":"a","error":null,"code":null}`: false,
		done + `,"steps":[],"status":"completed","output":"a","error":"e","code":"io"}`:    false,
		done + `,"steps":[],"status":"failed","output":null,"error":"e","code":"io"}`:      true,
		done + `,"steps":[],"status":"failed","output":"half","error":"e","code":"io"}`:    false,
		`"type":"done","runId":"r","result":null`:                                          false,
	} {
		var event any
		if err := json.Unmarshal([]byte("{"+fields+"}"), &event); err != nil {
			t.Fatalf("{%s}: %v", fields, err)
		}
		if err := schema.Validate(event); (err == nil) != valid {
			t.Errorf("{%s}: got %v, want valid = %t", fields, err, valid)
		}
	}
}

func TestManualNamesEveryEventFieldAndValue(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/events.md")
	if err != nil {
		t.Fatal(err)
	}
	mentions := func(name string) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/events.md does not mention %s", name)
		}
	}
	var walk func(map[string]*jsonschema.Schema)
	walk = func(schemas map[string]*jsonschema.Schema) {
		for name, schema := range schemas {
			mentions(name)
			for _, value := range schema.Enum {
				mentions(value.(string))
			}
			if schema.Items != nil {
				schema = schema.Items
			}
			walk(schema.Properties)
		}
	}
	walk(load(t).Defs)
}

// Package eventschema derives the events' JSON Schema from their Go types; see [JSON].
//
// A new event needs only to be in [agent.BlankEvents]. A type with constants or its own
// JSON form needs a row in scalars.
package eventschema

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
)

type schema = jsonschema.Schema

// JSON returns the schema of one line of an event stream, indented and with no
// final newline. Its $defs hold each type of event, "step" and "result".
func JSON() ([]byte, error) {
	root := &schema{
		Schema: "https://json-schema.org/draft/2020-12/schema",
		Title:  fmt.Sprintf("An event of agentctl, version %d", agent.EventsVersion),
		Defs:   map[string]*schema{},
	}
	known := scalars()
	define := func(name string, t reflect.Type) error {
		def, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
		if err != nil {
			return err
		}
		adjust(def)
		root.Defs[name] = def
		known[t] = ref(name)
		return nil
	}
	if err := define("step", reflect.TypeFor[agent.Step]()); err != nil {
		return nil, err
	}
	if err := define("result", reflect.TypeFor[agent.Result]()); err != nil {
		return nil, err
	}
	narrowResult(root.Defs["result"])
	for _, event := range agent.BlankEvents() {
		if err := define(event.Type(), reflect.TypeOf(event).Elem()); err != nil {
			return nil, err
		}
		narrowEvent(root.Defs[event.Type()], event)
		root.OneOf = append(root.OneOf, ref(event.Type()))
	}
	return json.MarshalIndent(root, "", "  ")
}

// scalars holds what reflection cannot see: constants, and custom JSON forms.
func scalars() map[reflect.Type]*schema {
	return map[reflect.Type]*schema{
		reflect.TypeFor[json.RawMessage](): {Description: "Any JSON value"},
		reflect.TypeFor[agent.Output]():    {Description: "The answer: a string, or with --schema any JSON value"},
		reflect.TypeFor[agent.Event](): {
			Type:        "object",
			Required:    []string{"type", "runId"},
			Description: "An event of the child, of any of these types",
		},
		reflect.TypeFor[agent.Reason](): {Types: []string{"null", "string"}},
		reflect.TypeFor[agent.Code](): {
			Type:        "string",
			Description: "The class of an error or a warning; later versions may add more",
		},
		reflect.TypeFor[agent.Status](): enum(agent.StatusCompleted, agent.StatusFailed, agent.StatusMaxSteps,
			agent.StatusBudgetExceeded, agent.StatusTruncated, agent.StatusCheckFailed, agent.StatusBlocked,
			agent.StatusTimedOut, agent.StatusCancelled),
		reflect.TypeFor[agent.StreamType](): enum(agent.StreamText, agent.StreamReasoning, agent.StreamCallStart,
			agent.StreamCallArguments, agent.StreamCallEnd, agent.StreamUsage, agent.StreamDone),
		reflect.TypeFor[workspace.Status](): enum(workspace.Added, workspace.Modified, workspace.Deleted),
		reflect.TypeFor[change.Stage]():     enum(change.Before, change.After, change.OriginalTests, change.OldCode),
		reflect.TypeFor[llm.StopReason]():   enum(llm.StopError, llm.StopLength, llm.StopRefusal, llm.StopToolCalls, llm.StopEnd),
		reflect.TypeFor[tools.Code](): enum(tools.CodeInvalidInput, tools.CodeUnknownTool, tools.CodeDenied,
			tools.CodeTimeout, tools.CodeCancelled, tools.CodeFailed),
	}
}

// adjust adds what holds for all our types: fields may be added, a list is never
// null, and no number is negative.
func adjust(s *schema) {
	s.AdditionalProperties = nil
	if s.Items != nil {
		setType(s, "array")
		adjust(s.Items)
	}
	types := append([]string{s.Type}, s.Types...)
	if slices.Contains(types, "integer") || slices.Contains(types, "number") {
		s.Minimum = new(0.0)
	}
	for _, property := range s.Properties {
		adjust(property)
	}
}

func narrowResult(s *schema) {
	setNullableType(s.Properties["changes"], "array")
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return name == "changes" }) // early logs lack it
	setNullableType(s.Properties["code"], "string")
	s.If = with("status", constant(agent.StatusCompleted))
	s.Then = &schema{Properties: map[string]*schema{"error": {Type: "null"}, "code": {Type: "null"}}}
	s.Else = &schema{Properties: map[string]*schema{"error": {Type: "string"}, "code": {Type: "string"}, "output": {Type: "null"}}}
}

func narrowEvent(s *schema, event agent.Event) {
	s.Properties["type"] = constant(event.Type())
	setType(s.Properties["stepIndex"], "integer")
	switch event.(type) {
	case *agent.RunStart, *agent.Failure, *agent.Done:
		delete(s.Properties, "stepIndex")
		s.PropertyOrder = slices.DeleteFunc(s.PropertyOrder, func(name string) bool { return name == "stepIndex" })
	case *agent.Warning, *agent.Check, *agent.Child: // these also stand between steps
	default:
		s.Required = append(s.Required, "stepIndex")
	}

	switch event.(type) {
	case *agent.RunStart:
		s.Properties["version"] = constant(agent.EventsVersion)
	case *agent.Token, *agent.Reasoning:
		s.Properties["token"].MinLength = new(1)
	case *agent.ModelStream:
		narrowStreamEvent(s.Properties["event"])
	case *agent.ToolEnd:
		s.If = with("isError", constant(true))
		s.Then = &schema{Required: []string{"code"}}
	case *agent.Check:
		s.Properties["kind"] = enum(agent.CodeSchema, agent.CodeUntil, agent.CodeAssert, agent.CodeProtect, agent.CodeReview)
	case *agent.Done:
		s.Properties["result"] = ref("result")
	}
}

func narrowStreamEvent(s *schema) {
	s.Required = []string{"type"}
	require := func(kind agent.StreamType, fields ...string) {
		s.AllOf = append(s.AllOf, &schema{If: with("type", constant(kind)), Then: &schema{Required: fields}})
	}
	require(agent.StreamText, "content")
	require(agent.StreamReasoning, "content")
	require(agent.StreamCallStart, "id") // a model may leave out the name
	require(agent.StreamCallArguments, "id", "content")
	require(agent.StreamCallEnd, "id")
	require(agent.StreamUsage, "inputTokens", "outputTokens", "cachedTokens")
	require(agent.StreamDone, "stopReason")
}

func setType(s *schema, name string) {
	s.Type = name
	s.Types = nil
}

func setNullableType(s *schema, name string) {
	s.Type = ""
	s.Types = []string{"null", name}
}

func ref(name string) *schema { return &schema{Ref: "#/$defs/" + name} }

func constant(value any) *schema { return &schema{Const: &value} }

func with(name string, property *schema) *schema {
	return &schema{Properties: map[string]*schema{name: property}}
}

func enum[T ~string](values ...T) *schema {
	s := &schema{Type: "string"}
	for _, value := range values {
		s.Enum = append(s.Enum, value)
	}
	return s
}

package tools

import (
	"cmp"
	"encoding/json"
	"strings"

	"agentctl/pkg/internal/schema"
)

// A signature checks the arguments of one tool.
type signature struct {
	schema *schema.Schema
	names  map[string]json.RawMessage // the keys are the declared arguments
	main   string
}

func newSignature(tool Tool) (*signature, error) {
	compiled, err := schema.CompileLoosely(tool.Input)
	if err != nil && isServed(tool) {
		compiled, err = schema.Compile([]byte("true"))
	}
	if err != nil {
		return nil, Errorf(CodeFailed, "%s cannot be called, because its input schema is invalid: %v", tool.Name, err)
	}
	var declared struct{ Properties map[string]json.RawMessage }
	_ = json.Unmarshal(tool.Input, &declared) // the schema "true" declares nothing
	if declared.Properties == nil {
		declared.Properties = map[string]json.RawMessage{}
	}
	if tool.MainArgument != "" {
		declared.Properties[tool.MainArgument] = nil
	}
	return &signature{schema: compiled, names: declared.Properties, main: tool.MainArgument}, nil
}

// check returns the main argument: its text if it is a string, else its JSON.
func (s *signature) check(input json.RawMessage) (string, error) {
	var given map[string]json.RawMessage
	err := json.Unmarshal(input, &given)
	if given == nil && (err == nil || json.Valid(input)) {
		return "", Errorf(CodeInvalidInput, "the arguments must be a JSON object")
	}
	// encoding/json would hand a tool "PATH" as its "path", unseen by schema and rules.
	for name := range s.names {
		for key := range given {
			if _, declared := s.names[key]; !declared && strings.EqualFold(key, name) {
				return "", Errorf(CodeInvalidInput, "there is no argument %q; write %q", key, name)
			}
		}
	}
	if err := s.schema.Validate(input); err != nil {
		return "", Errorf(CodeInvalidInput, "invalid arguments: %v", err)
	}
	var main string
	if json.Unmarshal(given[s.main], &main) != nil {
		main = string(given[s.main])
	}
	return main, nil
}

// objectOrEmpty reads no arguments, as some models send them, as an empty object.
func objectOrEmpty(arguments []byte) json.RawMessage {
	return json.RawMessage(cmp.Or(strings.TrimSpace(string(arguments)), "{}"))
}

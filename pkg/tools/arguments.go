package tools

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/internal/schema"
)

// A signature checks the arguments of one tool.
type signature struct {
	schema *schema.Schema
	names  map[string]json.RawMessage // the keys are the declared arguments
	main   string                     // the name of the main argument
	usage  string                     // the list of arguments, to end an error with
}

func newSignature(tool Tool) (*signature, error) {
	compiled, err := schema.CompileLoosely(tool.Input)
	if err != nil && isFromServer(tool) { // the server will check the arguments itself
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
	return &signature{schema: compiled, names: declared.Properties, main: tool.MainArgument, usage: usage(tool)}, nil
}

// usage lists a tool's arguments, as in "\nread_file takes: path (string, required), limit (integer)".
func usage(tool Tool) string {
	input := gjson.ParseBytes(tool.Input)
	required := input.Get("required").Array()
	var arguments []string
	input.Get("properties").ForEach(func(name, schema gjson.Result) bool {
		about := cmp.Or(schema.Get("type").Str, "see its schema")
		if slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str }) {
			about += ", required"
		}
		arguments = append(arguments, fmt.Sprintf("%s (%s)", name.Str, about))
		return true
	})
	if len(arguments) == 0 {
		return ""
	}
	return fmt.Sprintf("\n%s takes: %.1000s", tool.Name, strings.Join(arguments, ", "))
}

// check validates input, and returns the main argument: its text if it is a string, else its JSON.
func (s *signature) check(input json.RawMessage) (string, error) {
	var given map[string]json.RawMessage
	err := json.Unmarshal(input, &given)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		const shown = 60
		before := input[max(0, syntax.Offset-shown):syntax.Offset]
		return "", Errorf(CodeInvalidInput, "invalid arguments: not valid JSON: %v, at the end of: %s", err, before)
	}
	if given == nil {
		return "", Errorf(CodeInvalidInput, "the arguments must be a JSON object%s", s.usage)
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
		return "", Errorf(CodeInvalidInput, "invalid arguments: %v%s", err, s.usage)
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

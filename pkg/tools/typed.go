package tools

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/google/jsonschema-go/jsonschema"
)

// New returns a tool whose arguments are the fields of the struct In. A field's
// json tag names it, omitempty makes it optional, and a jsonschema tag describes it.
func New[In any](name, description string, run func(context.Context, *Call, In) (Output, error)) Tool {
	tool := Tool{Name: name, Description: description, Run: Typed(run)}
	schema, err := jsonschema.For[In](nil)
	if err != nil {
		tool.invalid = err
		return tool
	}
	tool.Input, tool.invalid = json.Marshal(schema)
	return tool
}

// Typed makes the Run of a tool that has a schema of its own.
func Typed[In any](run func(context.Context, *Call, In) (Output, error)) func(context.Context, *Call) (Output, error) {
	return func(ctx context.Context, call *Call) (Output, error) {
		var in In
		err := json.Unmarshal(call.Input, &in)
		if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok { // its own text names Go's types
			return Output{}, Errorf(CodeInvalidInput,
				"invalid arguments: %s cannot be the %.100s; it is out of range or of another type", misfit.Field, misfit.Value)
		}
		if err != nil {
			return Output{}, Errorf(CodeInvalidInput, "invalid arguments: %w", err)
		}
		return run(ctx, call, in)
	}
}

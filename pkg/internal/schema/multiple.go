package schema

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"
)

// A decimalStep is a "multipleOf" with a fraction. The library divides floats, by
// which 19.99 is no multiple of 0.01, so it is told of such numbers beforehand.
type decimalStep struct {
	step       float64
	exceptions *jsonschema.Schema // its Enum is filled anew for each value
}

// extractStep rewrites the "multipleOf" of s to admit exceptions.
func extractStep(s *jsonschema.Schema) decimalStep {
	d := decimalStep{step: *s.MultipleOf, exceptions: new(jsonschema.Schema)}
	s.MultipleOf = nil
	s.AllOf = append(s.AllOf, &jsonschema.Schema{
		If:   &jsonschema.Schema{MultipleOf: &d.step},
		Else: &jsonschema.Schema{If: d.exceptions, Else: &jsonschema.Schema{MultipleOf: &d.step}},
	})
	return d
}

// admit makes exceptions of the true multiples in value that floats would miss.
func (d decimalStep) admit(value any) {
	missed := map[any]bool{}
	d.collect(value, missed)
	d.exceptions.Enum = slices.AppendSeq([]any{}, maps.Keys(missed))
}

func (d decimalStep) collect(value any, missed map[any]bool) {
	var number float64
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			d.collect(item, missed)
		}
	case []any:
		for _, item := range value {
			d.collect(item, missed)
		}
	case int64:
		number = float64(value)
	case float64:
		number = value
	}
	if hasFraction(number/d.step) && new(big.Rat).Quo(decimal(number), decimal(d.step)).IsInt() {
		missed[value] = true
	}
}

func hasFraction(x float64) bool { return x != math.Trunc(x) }

// decimal returns the number that was written, rather than the float nearest to it.
func decimal(x float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	return exact
}

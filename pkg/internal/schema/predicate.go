package schema

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxComparisons bounds the library's search of a predicate's rejects.
const maxComparisons = 1_000_000

// A predicate checks a keyword that the library ignores or gets wrong. The library takes no
// callbacks, so before each validation the failing values are written into the schema as an enum.
type predicate struct {
	holds  func(value any) bool // of a string or a number
	wanted wanted
	reject *jsonschema.Schema // its Enum is filled anew for each validation
}

// wanted describes the values that pass. No JSON value equals one, so an enum of it always fails.
type wanted struct{ description string }

// String marks the description, for reword to tell it from an enum of the user's.
func (w wanted) String() string { return "«" + w.description + "»" }

// reword rewords the failure of a predicate, which names keywords that the user never wrote.
func reword(message string) string {
	miss := regexp.MustCompile(`/allOf/\d+/then: enum: ([^«]*?) does not equal any of: \[«(.*?)»\]`)
	return strings.ReplaceAll(miss.ReplaceAllString(message, ": $1 is not $2"), "at : ", "")
}

// addTo makes s fail for the values that p rejects.
func (p *predicate) addTo(s *jsonschema.Schema) {
	p.reject = &jsonschema.Schema{Enum: []any{}}
	s.AllOf = append(s.AllOf, &jsonschema.Schema{If: p.reject, Then: &jsonschema.Schema{Enum: []any{p.wanted}}})
}

// prepare tells the library which of the values that may reach p fail it.
func (p *predicate) prepare(values []any) error {
	rejects := map[any]bool{}
	for _, value := range values {
		if rejects[value] || p.holds(value) {
			continue
		}
		rejects[value] = true
		if len(rejects)*len(values) > maxComparisons {
			return fmt.Errorf("%.100v and many more are not %s", value, p.wanted.description)
		}
	}
	p.reject.Enum = slices.AppendSeq([]any{}, maps.Keys(rejects))
	return nil
}

// ofStrings returns a predicate that checks strings, and passes any other value.
func ofStrings(description string, holds func(string) bool) *predicate {
	return &predicate{wanted: wanted{description}, holds: func(value any) bool {
		text, ok := value.(string)
		return !ok || holds(text)
	}}
}

// multipleOf is exact. The library divides floats, by which 19.99 is no multiple of 0.01.
func multipleOf(step float64) *predicate {
	exact := decimal(step)
	return &predicate{wanted: wanted{fmt.Sprint("a multipleOf ", step)}, holds: func(value any) bool {
		number := new(big.Rat)
		switch value := value.(type) {
		case int64:
			number.SetInt64(value)
		case uint64:
			number.SetUint64(value)
		case float64:
			number = decimal(value)
		}
		return number.Quo(number, exact).IsInt()
	}}
}

func hasFraction(x float64) bool { return x != math.Trunc(x) }

// decimal returns the number that was written, rather than the float nearest to it.
func decimal(x float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	return exact
}

package catalog

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"agentctl/pkg/llm"
)

// ParsePrice reads "IN,OUT" in US dollars for a million tokens. The prices of
// cache reads and of cache writes may follow.
func ParsePrice(text string) (*llm.Price, error) {
	numbers, ok := parseNumbers(text)
	if !ok {
		return nil, fmt.Errorf("%q is not a price; write IN,OUT in dollars for a million tokens, as in 3,15 or 0.25,1.5", text)
	}
	return priceOf(numbers), nil
}

func parseNumbers(text string) (numbers [4]float64, ok bool) {
	fields := strings.Split(text, ",")
	if len(fields) < 2 || len(fields) > len(numbers) {
		return numbers, false
	}
	for i, field := range fields {
		number, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		inRange := 0 <= number && number <= math.MaxFloat32 // so that no cost overflows; false for NaN
		if err != nil || !inRange {
			return numbers, false
		}
		numbers[i] = number
	}
	return numbers, true
}

func priceOf(numbers [4]float64) *llm.Price {
	return &llm.Price{Input: numbers[0], Output: numbers[1], CacheRead: numbers[2], CacheWrite: numbers[3]}
}

// A Price is an [llm.Price] in a config file: what [ParsePrice] reads, or the
// same numbers as a list.
type Price llm.Price

// UnmarshalYAML reads either form.
func (p *Price) UnmarshalYAML(node *yaml.Node) error {
	fields := []string{node.Value}
	if node.Kind == yaml.SequenceNode {
		if err := node.Decode(&fields); err != nil {
			return err
		}
	}
	price, err := ParsePrice(strings.Join(fields, ","))
	if err != nil {
		return err
	}
	*p = Price(*price)
	return nil
}

// MarshalYAML writes the list.
func (p Price) MarshalYAML() (any, error) {
	return []float64{p.Input, p.Output, p.CacheRead, p.CacheWrite}, nil
}

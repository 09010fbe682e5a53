package config

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"agentctl/pkg/x/suggest"
)

const maxChoicesListed = 20

// Positive refuses a number that was given for key and is not above 0.
func (given Sources) Positive(key string, value float64) error {
	if given.Has(key) && !isPositive(value) {
		return fmt.Errorf("--%s cannot be %g; give a positive number, or leave it out", key, value)
	}
	return nil
}

// isPositive is false for infinity and NaN too.
func isPositive(number float64) bool { return number > 0 && !math.IsInf(number, 0) }

// notNegative is Positive for a number that may also be 0.
func (given Sources) notNegative(key string, value float64) error {
	if value == 0 {
		return nil
	}
	return given.Positive(key, value)
}

// NotEmpty refuses blank text that was given for key. An unset shell variable
// must not switch a check off, or send data elsewhere.
func (given Sources) NotEmpty(key string, values ...string) error {
	isBlank := func(value string) bool { return strings.TrimSpace(value) == "" }
	if given.Has(key) && slices.ContainsFunc(values, isBlank) {
		return fmt.Errorf("--%s is empty; give it a value, or leave it out", key)
	}
	return nil
}

// OneOf refuses a value that is not known, and suggests one that is.
func OneOf(what, value string, known []string) error {
	if slices.Contains(known, value) {
		return nil
	}
	otherwise := "use one of " + strings.Join(known, ", ")
	if len(known) > maxChoicesListed {
		otherwise = "see `agentctl run --help`"
	}
	return fmt.Errorf("unknown %s %q; %s", what, value, suggest.Hint(value, known, otherwise))
}

// trimToOneOf is OneOf for the items of a list, which may have spaces around them.
func trimToOneOf(what string, values, known []string) (err error) {
	for i, value := range values {
		values[i] = strings.TrimSpace(value)
		err = cmp.Or(err, OneOf(what, values[i], known))
	}
	return err
}

func names[Name ~string](values []Name) (plain []string) {
	for _, value := range values {
		plain = append(plain, string(value))
	}
	return plain
}

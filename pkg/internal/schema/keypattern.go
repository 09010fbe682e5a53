package schema

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// A keyPattern is a pattern of patternProperties that needs backtracking, which the library
// cannot do. For each validation it is replaced by a plain pattern that lists the matching keys.
type keyPattern struct {
	owner   *jsonschema.Schema
	written string
	standIn string // its key in owner now
	matches func(key string) bool
}

func keyPatternsOf(s *jsonschema.Schema, b *backtracker) (all []*keyPattern, err error) {
	for _, pattern := range slices.Sorted(maps.Keys(s.PatternProperties)) {
		if !needsBacktracking(pattern) {
			continue
		}
		matches, err := b.compile(pattern)
		if err != nil {
			return nil, err
		}
		all = append(all, &keyPattern{owner: s, written: pattern, standIn: pattern, matches: matches})
	}
	return all, nil
}

// prepare replaces the pattern by a list of the keys that match it. number keeps the
// replacement apart from that of another pattern which matches the same keys.
func (p *keyPattern) prepare(number int, keys map[string]bool) {
	choices := []string{`[^\s\S]`} // which matches nothing
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if p.matches(key) {
			choices = append(choices, regexp.QuoteMeta(key))
		}
	}
	subschema := p.owner.PatternProperties[p.standIn]
	delete(p.owner.PatternProperties, p.standIn)
	p.standIn = fmt.Sprintf("^(?P<keys%d>%s)$", number, strings.Join(choices, "|"))
	p.owner.PatternProperties[p.standIn] = subschema
}

// reword puts the pattern as it was written back in the library's message.
func (p *keyPattern) reword(message string) string {
	inPointer := strings.NewReplacer("~", "~0", "/", "~1").Replace(p.standIn)
	return strings.ReplaceAll(message, inPointer, p.written)
}

// addKeys adds the keys of every object in value to keys.
func addKeys(keys map[string]bool, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			keys[key] = true
			addKeys(keys, item)
		}
	case []any:
		for _, item := range value {
			addKeys(keys, item)
		}
	}
}

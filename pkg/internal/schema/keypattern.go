package schema

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// A keyPattern is a pattern of patternProperties that package regexp refuses. For each
// validation, the library gets in its place one that lists the keys which match.
type keyPattern struct {
	owner   *jsonschema.Schema
	written string
	standIn string // its key in owner now
	matches func(key any) bool
}

func keyPatternsOf(s *jsonschema.Schema) (all []*keyPattern, err error) {
	for _, pattern := range slices.Sorted(maps.Keys(s.PatternProperties)) {
		if _, foreign := regexp.Compile(pattern); foreign == nil {
			continue
		}
		p, err := lookaround(pattern)
		if err != nil {
			return nil, err
		}
		all = append(all, &keyPattern{owner: s, written: pattern, standIn: pattern, matches: p.holds})
	}
	return all, nil
}

// prepare lists those of keys that match. number tells it from others that match the same.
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

// inOwnWords puts the pattern as it was written back in the library's message.
func (p *keyPattern) inOwnWords(message string) string {
	inPointer := strings.NewReplacer("~", "~0", "/", "~1").Replace(p.standIn)
	return strings.ReplaceAll(message, inPointer, p.written)
}

// addKeys adds those of every object in value.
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

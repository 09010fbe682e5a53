// Package schema checks JSON against a JSON Schema, and words each failure so that
// a model can correct it. Call [Compile] or [CompileLoosely], then [Schema.Validate].
//
// The library github.com/google/jsonschema-go validates. This package fills its gaps:
//
//   - draft.go rewrites older drafts and OpenAPI as one of the two drafts that it knows.
//   - intent.go refuses a schema that would silently accept any value.
//   - graph.go bounds its work, since it cannot be interrupted.
//   - predicate.go and keypattern.go check the keywords that it ignores or gets wrong.
//     A new format is a case in format.go.
//
// A $ref to another document is never fetched. A bound such as "maximum" is exact only up to 2^53.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// baseURI gives a relative $id something to be relative to.
const baseURI = "https://schema.invalid/"

var errNotFetched = errors.New("a $ref to another document is never fetched; copy its target into $defs")

// A Schema is safe for concurrent use.
type Schema struct {
	resolved *jsonschema.Resolved
	root     *node

	// Predicates and key patterns are rewritten for each validation, under mu.
	mu            sync.Mutex
	hasPredicates bool
	keyPatterns   []*keyPattern
	backtracker   backtracker
}

// Compile reads a schema of any draft from 4 to 2020-12. It fetches nothing: a
// $ref to another document is an error, and so is a schema that would not check what
// its writer meant.
func Compile(raw []byte) (*Schema, error) { return compile(raw, false) }

// CompileLoosely is Compile for the schema of a party that checks its own input.
// It skips formats, and each "pattern" that Go cannot compile.
func CompileLoosely(raw []byte) (*Schema, error) { return compile(raw, true) }

func compile(raw []byte, loose bool) (*Schema, error) {
	document, err := decode(raw)
	if err != nil {
		return nil, err
	}
	if _, isBool := document.(bool); !isBool && !isObject(document) {
		return nil, errors.New(`a schema must be a JSON object, such as {"type":"string"}`)
	}
	if !loose {
		if err := refuseTypos(document); err != nil {
			return nil, err
		}
		if err := refuseExample(document); err != nil {
			return nil, err
		}
	}
	draft := upgradeDraft(document)
	if raw, err = json.Marshal(document); err != nil {
		return nil, err
	}
	s, err := resolve(raw, document, draft, loose)
	if err != nil {
		return nil, errors.New(shorten(err.Error()))
	}
	return s, nil
}

// resolve hands a schema to the library. document is raw as decode reads it.
func resolve(raw []byte, document any, draft string, loose bool) (*Schema, error) {
	var root jsonschema.Schema
	if err := json.Unmarshal(raw, &root); err != nil {
		return nil, wrongKind(err)
	}
	root.Schema = draft

	s := new(Schema)
	c := compiler{schema: s, draft: draft, loose: loose}
	g := newGraph(c.visit)
	var err error
	if s.root, err = g.addRoot(&root, document); err != nil {
		return nil, err
	}
	for _, rewrite := range c.rewrites {
		rewrite()
	}
	for _, subschema := range c.nullable {
		acceptNull(subschema)
	}
	if err := g.link(); err != nil { // before the library, whose errors name no cause
		return nil, err
	}
	if s.resolved, err = resolveFor(nil, &root, s.keyPatterns); err != nil {
		return nil, err
	}
	return s, nil
}

// wrongKind rewords an error of json.Unmarshal, whose own text names Go's types.
func wrongKind(err error) error {
	place := "a keyword or a property"
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		place = fmt.Sprintf("%q", mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:])
	}
	return fmt.Errorf(`%s has a value of the wrong kind; describe a property as in {"type":"string"}, `+
		`and give "required" a list of names`, place)
}

// A compiler prepares each subschema of one Schema for the library.
type compiler struct {
	schema *Schema
	draft  string
	loose  bool

	// These change the schema's structure, so they wait until the graph has seen it as it was written.
	rewrites []func()
	nullable []*jsonschema.Schema
}

// visit prepares s and returns its predicates. source is the same subschema as decode read it.
func (c *compiler) visit(s *jsonschema.Schema, source any) ([]*predicate, error) {
	if !c.loose {
		if err := refuseTypos(source); err != nil {
			return nil, err
		}
	}
	if member(source, "nullable") == true {
		c.nullable = append(c.nullable, s)
	}
	keyPatterns, err := keyPatternsOf(s, &c.schema.backtracker)
	if err != nil {
		return nil, err
	}
	c.schema.keyPatterns = append(c.schema.keyPatterns, keyPatterns...)
	predicates, err := c.takePredicates(s)
	if err != nil {
		return nil, err
	}
	for _, p := range predicates {
		c.schema.hasPredicates = true
		c.rewrites = append(c.rewrites, func() { p.addTo(s) })
	}
	return predicates, adapt(s, source, c.draft)
}

// takePredicates removes from s the keywords that the library cannot check, and returns their checks.
func (c *compiler) takePredicates(s *jsonschema.Schema) ([]*predicate, error) {
	var all []*predicate
	if s.MultipleOf != nil && hasFraction(*s.MultipleOf) {
		all = append(all, multipleOf(*s.MultipleOf))
		s.MultipleOf = nil
	}
	if p := format(s.Format); p != nil && !c.loose {
		all = append(all, p)
	}
	if s.Pattern == "" || !needsBacktracking(s.Pattern) {
		return all, nil
	}
	pattern := s.Pattern
	s.Pattern = ""
	if c.loose {
		return all, nil
	}
	matches, err := c.schema.backtracker.compile(pattern)
	if err != nil {
		return nil, err
	}
	return append(all, ofStrings("a match of the pattern "+pattern, matches)), nil
}

// resolveFor returns root as the library needs it to validate value.
func resolveFor(value any, root *jsonschema.Schema, keyPatterns []*keyPattern) (*jsonschema.Resolved, error) {
	keys := map[string]bool{}
	addKeys(keys, value)
	for i, p := range keyPatterns {
		p.prepare(i, keys)
	}
	return root.Resolve(&jsonschema.ResolveOptions{BaseURI: baseURI, Loader: refuseToLoad})
}

func refuseToLoad(*url.URL) (*jsonschema.Schema, error) { return nil, errNotFetched }

// Validate returns nil if data is one JSON value that fits the schema and has no
// object with a repeated key. Otherwise it returns a short reason.
func (s *Schema) Validate(data []byte) error {
	value, err := decode(data)
	if err != nil {
		return err
	}
	dry := dryRun{budget: baseBudget + budgetPerByte*len(data), reaching: map[*predicate][]any{}}
	if !s.root.affordable(value, &dry, 0) {
		return errors.New("too deeply nested to be checked against this schema; send a flatter value")
	}
	resolved := s.resolved
	if s.hasPredicates || s.keyPatterns != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.backtracker.reset()
		resolved, err = s.prepare(value, dry.reaching)
		if s.backtracker.err != nil { // taking a timeout for "no match" would pass a value under "not"
			return s.backtracker.err
		}
		if err != nil {
			return errors.New(shorten(err.Error()))
		}
	}
	if err := resolved.Validate(value); err != nil {
		return s.explain(err)
	}
	return nil
}

// prepare rewrites the schema's predicates and key patterns for value.
func (s *Schema) prepare(value any, reaching map[*predicate][]any) (*jsonschema.Resolved, error) {
	for p, values := range reaching {
		if err := p.prepare(values); err != nil {
			return nil, err
		}
	}
	if s.keyPatterns == nil {
		return s.resolved, nil
	}
	return resolveFor(value, s.resolved.Schema(), s.keyPatterns)
}

// explain keeps the cause of a failure and the innermost place in the schema. The
// library wraps the cause once for every schema on the way to it.
func (s *Schema) explain(err error) error {
	place := ""
	for cause := errors.Unwrap(err); cause != nil; err, cause = cause, errors.Unwrap(cause) {
		if at, ok := strings.CutPrefix(strings.TrimSuffix(err.Error(), cause.Error()), "validating /"); ok {
			place = "at /" + at
		}
	}
	reason := strings.NewReplacer(
		"<invalid reflect.Value>", "null",
		"<anonymous schema>", "schema",
		"validating /", "at /",
		"\n", "; ",
	).Replace(err.Error())
	message := reword(place + reason)
	for _, p := range s.keyPatterns {
		message = p.reword(message)
	}
	return errors.New(shorten(message))
}

// shorten drops the middle of a long message, which is where the value is quoted.
func shorten(message string) string {
	const end = 250
	if len(message) <= 2*end {
		return message
	}
	return strings.ToValidUTF8(message[:end]+" ... "+message[len(message)-end:], "")
}

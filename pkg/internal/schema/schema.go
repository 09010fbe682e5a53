// Package schema checks JSON against a JSON Schema, and words each miss so that
// a model can correct it.
package schema

import (
	"cmp"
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

	hasPredicates bool
	keyPatterns   []*keyPattern
	inUse         sync.Mutex // of those two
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
		if err := cmp.Or(refuseSlips(document), refuseExample(document)); err != nil {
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
		place := "a keyword or a property"
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			place = fmt.Sprintf("%q", mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:])
		}
		return nil, fmt.Errorf(`%s has a value of the wrong kind; describe a property as in {"type":"string"}, and give "required" a list of names`, place)
	}
	root.Schema = draft

	// The schema is rewritten only once the graph has seen it as it was written.
	var rewrites, lastRewrites []func()
	var keyPatterns []*keyPattern
	g := newGraph(func(s *jsonschema.Schema, source any) ([]*predicate, error) {
		if !loose {
			if err := refuseSlips(source); err != nil {
				return nil, err
			}
		}
		if member(source, "nullable") == true {
			lastRewrites = append(lastRewrites, func() { acceptNull(s) })
		}
		own, err := keyPatternsOf(s)
		if err != nil {
			return nil, err
		}
		keyPatterns = append(keyPatterns, own...)
		predicates, err := takePredicates(s, loose)
		for _, p := range predicates {
			rewrites = append(rewrites, func() { p.addTo(s) })
		}
		return predicates, cmp.Or(err, adapt(s, source, draft))
	})
	top, err := g.addRoot(&root, document)
	if err != nil {
		return nil, err
	}
	for _, rewrite := range append(rewrites, lastRewrites...) {
		rewrite()
	}
	if err := g.link(); err != nil { // before the library, whose errors name no cause
		return nil, err
	}
	resolved, err := resolveFor(nil, &root, keyPatterns)
	if err != nil {
		return nil, err
	}
	return &Schema{resolved: resolved, root: top, hasPredicates: rewrites != nil, keyPatterns: keyPatterns}, nil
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
	if s.hasPredicates || s.keyPatterns != nil {
		s.inUse.Lock()
		defer s.inUse.Unlock()
		for p, values := range dry.reaching {
			if err := p.prepare(values); err != nil {
				return errors.New(shorten(err.Error()))
			}
		}
	}
	resolved := s.resolved
	if s.keyPatterns != nil {
		if resolved, err = resolveFor(value, resolved.Schema(), s.keyPatterns); err != nil {
			return errors.New(shorten(err.Error()))
		}
	}
	if err := resolved.Validate(value); err != nil {
		return s.explain(err)
	}
	return nil
}

// explain keeps the cause of a miss and the innermost place in the schema. The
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
	message := inOwnWords(place + reason)
	for _, p := range s.keyPatterns {
		message = p.inOwnWords(message)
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

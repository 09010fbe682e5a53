package schema

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"agentctl/pkg/x/suggest"
)

// The library follows references without limit and cannot be interrupted. So a
// dry run over a graph of the schema first counts the visits that it could make.
const (
	baseBudget    = 2_000_000
	budgetPerByte = 100
	maxChain      = 500 // schemas applied one inside another to the same value
)

// A node is a subschema, reduced to the subschemas that it applies.
type node struct {
	toSelf    []*node          // applied to the same value, as by allOf or $ref
	toNamed   map[string]*node // applied to one property, by its name
	toUnnamed []*node          // applied to the members that toNamed lacks
	toAll     []*node          // may be applied to any member
	toKeys    *node            // applied to the names of properties

	predicates []*predicate
}

// A dryRun visits each pair of a subschema and a value that the library could.
type dryRun struct {
	budget   int
	reaching map[*predicate][]any // the strings and numbers that each may be asked about
}

// affordable reports whether validating value takes no more visits than the budget.
func (n *node) affordable(value any, dry *dryRun, chain int) bool {
	dry.budget--
	if dry.budget < 0 || chain > maxChain {
		return false
	}
	for _, next := range n.toSelf {
		if !next.affordable(value, dry, chain+1) {
			return false
		}
	}
	switch value := value.(type) {
	case string, int64, uint64, float64:
		for _, p := range n.predicates {
			dry.reaching[p] = append(dry.reaching[p], value)
		}
	case map[string]any:
		for key, item := range value {
			if !n.memberAffordable(key, item, dry) {
				return false
			}
			if n.toKeys != nil && !n.toKeys.affordable(key, dry, 0) {
				return false
			}
		}
	case []any:
		for i, item := range value {
			if !n.memberAffordable(strconv.Itoa(i), item, dry) {
				return false
			}
		}
	}
	return true
}

func (n *node) memberAffordable(key string, value any, dry *dryRun) bool {
	exceeds := func(next *node) bool { return !next.affordable(value, dry, 0) }
	if slices.ContainsFunc(n.toAll, exceeds) {
		return false
	}
	if next := n.toNamed[key]; next != nil {
		return !exceeds(next)
	}
	return !slices.ContainsFunc(n.toUnnamed, exceeds)
}

// A graph collects the nodes of one schema.
type graph struct {
	visit   func(s *jsonschema.Schema, source any) ([]*predicate, error)
	byURI   map[string][]*node
	dynamic map[string][]*node // by $dynamicAnchor
	refs    []reference
}

type reference struct {
	from    *node
	to      *url.URL
	dynamic bool
}

func newGraph(visit func(*jsonschema.Schema, any) ([]*predicate, error)) *graph {
	return &graph{visit: visit, byURI: map[string][]*node{}, dynamic: map[string][]*node{}}
}

func (g *graph) addRoot(s *jsonschema.Schema, source any) (*node, error) {
	base, err := url.Parse(baseURI)
	if err != nil {
		return nil, err
	}
	return g.add(s, source, base, []string{key(base, "")})
}

// add visits s and all below it. uris holds a JSON Pointer to s from each
// resource that encloses it.
func (g *graph) add(s *jsonschema.Schema, source any, base *url.URL, uris []string) (*node, error) {
	predicates, err := g.visit(s, source)
	if err != nil {
		return nil, err
	}
	n := &node{toNamed: map[string]*node{}, predicates: predicates}
	anchors := []string{s.Anchor, s.DynamicAnchor}
	if id, err := base.Parse(s.ID); err == nil && id.Fragment != "" {
		anchors = append(anchors, id.Fragment)
	} else if err == nil && s.ID != "" {
		base = id
		uris = append(uris, key(id, ""))
	}
	for _, uri := range uris {
		g.byURI[uri] = append(g.byURI[uri], n)
	}
	for _, anchor := range anchors {
		if anchor != "" {
			uri := key(base, anchor)
			g.byURI[uri] = append(g.byURI[uri], n)
		}
	}
	if s.DynamicAnchor != "" {
		g.dynamic[s.DynamicAnchor] = append(g.dynamic[s.DynamicAnchor], n)
	}
	for i, ref := range []string{s.Ref, s.DynamicRef} {
		if to, err := base.Parse(ref); err == nil && ref != "" {
			g.refs = append(g.refs, reference{from: n, to: to, dynamic: i == 1})
		}
	}

	for _, c := range children(s) {
		childSource, childURIs := source, slices.Clone(uris)
		for _, step := range c.path {
			childSource = member(childSource, step)
			for i := range childURIs {
				childURIs[i] += "/" + strings.ReplaceAll(strings.ReplaceAll(step, "~", "~0"), "/", "~1")
			}
		}
		next, err := g.add(c.schema, childSource, base, childURIs)
		if err != nil {
			return nil, err
		}
		n.attach(c.path, next)
	}
	return n, nil
}

func (n *node) attach(path []string, next *node) {
	switch path[0] {
	case "$defs", "definitions", "contentSchema":
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependencies", "dependentSchemas":
		n.toSelf = append(n.toSelf, next)
	case "additionalProperties", "additionalItems":
		n.toUnnamed = append(n.toUnnamed, next)
	case "propertyNames":
		n.toKeys = next
	case "properties":
		n.toNamed[path[1]] = next
	default:
		n.toAll = append(n.toAll, next)
	}
}

// link follows the references, and refuses any that loop without taking a step
// into the value.
func (g *graph) link() error {
	for _, ref := range g.refs {
		targets := g.byURI[key(ref.to, ref.to.Fragment)]
		if anchored := g.dynamic[ref.to.Fragment]; ref.dynamic && anchored != nil {
			targets = slices.Concat(targets, anchored)
		}
		if targets == nil {
			return g.unresolvedError(ref.to)
		}
		for _, target := range targets {
			if !slices.Contains(ref.from.toSelf, target) {
				ref.from.toSelf = append(ref.from.toSelf, target)
			}
		}
	}
	dry := dryRun{budget: baseBudget}
	for _, ref := range g.refs {
		if !ref.from.affordable(nil, &dry, 0) {
			return errors.New("its $refs go round in a circle or multiply without end; refer back only from inside properties or items")
		}
	}
	return nil
}

// unresolvedError says why a reference has no target.
func (g *graph) unresolvedError(to *url.URL) error {
	resource := key(to, "")
	if g.byURI[resource] == nil {
		return fmt.Errorf("%s: %w", strings.TrimPrefix(to.Redacted(), baseURI), errNotFetched)
	}
	var entries []string
	for uri := range g.byURI {
		pointer, inResource := strings.CutPrefix(uri, resource)
		if inResource && strings.Count(pointer, "/") == 2 {
			entries = append(entries, "#"+pointer)
		}
	}
	slices.Sort(entries)
	written := "#" + to.Fragment
	hint := suggest.Hint(written, entries, "add it, or point at an entry of $defs")
	return fmt.Errorf("the $ref %q leads nowhere, as the document has no schema at that place; %s", written, hint)
}

// key returns the key in graph.byURI of a fragment of resource.
func key(resource *url.URL, fragment string) string {
	whole := *resource
	whole.Fragment = ""
	return whole.String() + "#" + fragment
}

type child struct {
	path   []string
	schema *jsonschema.Schema
}

func children(s *jsonschema.Schema) []child {
	var all []child
	for keyword, schema := range map[string]*jsonschema.Schema{
		"items": s.Items, "additionalItems": s.AdditionalItems, "contains": s.Contains, "unevaluatedItems": s.UnevaluatedItems,
		"additionalProperties": s.AdditionalProperties, "propertyNames": s.PropertyNames, "unevaluatedProperties": s.UnevaluatedProperties,
		"not": s.Not, "if": s.If, "then": s.Then, "else": s.Else, "contentSchema": s.ContentSchema,
	} {
		all = append(all, child{[]string{keyword}, schema})
	}
	for keyword, list := range map[string][]*jsonschema.Schema{
		"prefixItems": s.PrefixItems, "items": s.ItemsArray, "allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf,
	} {
		for i, schema := range list {
			all = append(all, child{[]string{keyword, strconv.Itoa(i)}, schema})
		}
	}
	for keyword, named := range map[string]map[string]*jsonschema.Schema{
		"$defs": s.Defs, "definitions": s.Definitions, "dependencies": s.DependencySchemas, "dependentSchemas": s.DependentSchemas,
		"properties": s.Properties, "patternProperties": s.PatternProperties,
	} {
		for name, schema := range named {
			all = append(all, child{[]string{keyword, name}, schema})
		}
	}
	return slices.DeleteFunc(all, func(c child) bool { return c.schema == nil })
}

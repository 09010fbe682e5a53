package tools

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/tools/rule"
)

// DefaultTimeout limits a call when neither its Tool nor the Policy does.
const DefaultTimeout = 10 * time.Minute

// A Policy limits what the tools of a Set may do.
type Policy struct {
	// Allow and Deny hold rules of the form TOOL or TOOL(GLOB). Deny wins, and
	// once a tool has an allow rule its other calls are denied.
	Allow, Deny []string
	// Timeout limits one call; 0 means DefaultTimeout.
	Timeout time.Duration
	// Absent holds prefixes of the names of tools that were left out on purpose. A rule
	// for such a tool is not reported as a typo.
	Absent []string

	inherited bool
}

// Inherited returns p for a Set of only some of the tools that p was written for, as a
// sub-agent has. There, a rule for one of the other tools is not reported as a typo.
func (p Policy) Inherited() Policy {
	p.inherited = true
	return p
}

func (p Policy) parse(tools []Tool) (rules []rule.Rule, err error) {
	for i, text := range slices.Concat(p.Allow, p.Deny) {
		r, err := rule.Parse(text, i >= len(p.Allow))
		isAbsent := func(start string) bool { return strings.HasPrefix(r.Tool, start) }
		if err == nil && !p.inherited && !slices.ContainsFunc(p.Absent, isAbsent) {
			err = checkRule(r, tools)
		}
		if err != nil {
			return nil, fmt.Errorf("rule %q: %w", text, err)
		}
		rules = append(rules, r)
	}
	return rules, nil
}

// checkRule refuses a rule that would not do what its writer meant.
func checkRule(r rule.Rule, tools []Tool) error {
	var names []string
	named, applies := false, false
	for _, tool := range tools {
		names = append(names, tool.Name)
		if !slices.ContainsFunc(tool.ruleNames(), r.Names) {
			continue
		}
		named = true
		applies = applies || r.Glob == "" || tool.MainArgument != ""
		if kind := tool.ruleKind(); kind != nil && r.Glob != "" {
			if err := kind.Check(r); err != nil {
				return err
			}
		}
	}
	if named && !applies {
		return fmt.Errorf("%s has no main argument to match; write the rule without parentheses", r.Tool)
	}
	if named || slices.ContainsFunc(builtIns, func(b builtIn) bool { return r.Names(b.role) }) {
		return nil
	}
	if meant := r.Meant(names); meant != "" {
		return fmt.Errorf("no tool is named %s; did you mean %q?", r.Tool, meant)
	}
	return nil
}

func (t Tool) ruleNames() []string {
	if t.Role == "" {
		return []string{t.Name}
	}
	return []string{t.Name, t.Role}
}

// ruleKind is nil for a tool that no glob can match.
func (t Tool) ruleKind() rule.Kind {
	switch {
	case t.MainArgument == "":
		return nil
	case t.RuleKind == nil:
		return rule.Text
	}
	return t.RuleKind
}

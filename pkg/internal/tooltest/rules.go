package tooltest

import (
	"testing"

	"agentctl/pkg/tools/rule"
)

// Rules returns a rule for each of globs.
func Rules(t testing.TB, kind rule.Kind, deny bool, globs ...string) rule.List {
	t.Helper()
	var rules []rule.Rule
	for _, glob := range globs {
		r, err := rule.Parse("tool("+glob+")", deny)
		Must(t, err)
		Must(t, kind.Check(r))
		rules = append(rules, r)
	}
	return rule.Select(rules, kind, "tool")
}

// ExpectRulings wants l to let some arguments through, and to deny others.
func ExpectRulings(t testing.TB, l rule.List, passing, denied []string) {
	t.Helper()
	for _, argument := range passing {
		if err := l.Judge(argument); err != nil {
			t.Errorf("%q: %v", argument, err)
		}
	}
	for _, argument := range denied {
		if l.Judge(argument) == nil {
			t.Errorf("%.200q was let through", argument)
		}
	}
}

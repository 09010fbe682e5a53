// Package rule judges a tool call by its main argument, against rules of the form
// TOOL or TOOL(GLOB). A deny rule matches all that it could be meant for; an
// allow rule matches only what it surely is.
//
// A tool says how its globs are read by its [Kind]: [Text], [Path], [URL], the
// RuleKind of package shell, or one of its own.
//
// [Parse] each rule, [Select] those of one tool, and [List.Judge] a call. Deny wins. Once a
// tool has an allow rule, its other calls are denied. A rule never grants a tool.
package rule

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/internal/glob"
)

// A Rule allows or denies the calls whose main argument matches Glob, or all
// calls if Glob is empty.
type Rule struct {
	Tool, Glob string
	Deny       bool
	text       string
}

// Parse reads TOOL or TOOL(GLOB).
func Parse(text string, deny bool) (Rule, error) {
	text = strings.TrimSpace(text)
	tool, rest, hasGlob := strings.Cut(text, "(")
	pattern, closed := strings.CutSuffix(rest, ")")
	pattern = strings.TrimSpace(pattern)
	isBadTool := tool == "" || strings.ContainsAny(tool, " \t,)?[{")
	isBadGlob := hasGlob && (!closed || pattern == "")
	if isBadTool || isBadGlob {
		return Rule{}, errors.New("malformed; write one TOOL or TOOL(GLOB), such as shell(git diff*)")
	}
	if deny && glob.IsList(pattern) || isSeveral(pattern) {
		return Rule{}, errors.New(`it holds a comma or a second rule, and so would match nothing; ` +
			`give each rule on its own, and write * for a comma`)
	}
	return Rule{Tool: tool, Glob: pattern, Deny: deny, text: text}, nil
}

// isSeveral reports whether pattern is the inside of `a(x),b(y)`, or of the same
// with another separator.
func isSeveral(pattern string) bool {
	first, rest, closed := strings.Cut(pattern, ")")
	between, _, opened := strings.Cut(rest, "(")
	if !closed || !opened || strings.Contains(first, "(") {
		return false
	}
	tool := strings.TrimLeft(between, ",; \t\n")
	hasSeparator := tool != between
	return hasSeparator && tool != "" && !strings.ContainsAny(tool, " $")
}

// Names reports whether the rule is about tool.
func (r Rule) Names(tool string) bool { return glob.Text(r.Tool, tool) }

func isBare(r Rule) bool { return r.Glob == "" }

// A Kind is a way to match globs against a main argument.
type Kind interface {
	// Check returns an error if the glob of r makes no sense for such an argument.
	Check(r Rule) error
	// Judge returns the reason why rules deny argument, or nil. Each has a glob.
	Judge(rules List, argument string) error
}

// Text is the Kind in which * stands for any characters, and nothing else is special.
var Text Kind = textKind{}

type textKind struct{}

func (textKind) Check(Rule) error { return nil }

func (textKind) Judge(rules List, argument string) error {
	return rules.Decide(argument, func(r Rule) bool { return glob.Text(r.Glob, argument) })
}

// A List holds the rules of one tool. The zero value allows every call.
type List struct {
	Kind        Kind // if nil, no glob matches
	Allow, Deny []Rule
}

// Select returns those of rules that are about any of names.
func Select(rules []Rule, kind Kind, names ...string) List {
	l := List{Kind: kind}
	for _, r := range rules {
		switch {
		case !slices.ContainsFunc(names, r.Names):
		case r.Deny:
			l.Deny = append(l.Deny, r)
		default:
			l.Allow = append(l.Allow, r)
		}
	}
	return l
}

// Inherit returns l with the globs that other denies. If l has no allow rule, it
// takes those of other too.
func (l List) Inherit(other List) List {
	l.Deny = slices.Concat(l.Deny, slices.DeleteFunc(slices.Clone(other.Deny), isBare))
	if l.Allow == nil {
		l.Allow = other.Allow
	}
	return l
}

// Judge returns the reason why a call with this main argument is denied, or nil.
func (l List) Judge(argument string) error {
	if i := slices.IndexFunc(l.Deny, isBare); i >= 0 {
		return fmt.Errorf("denied by the rule %s; do without this tool", l.Deny[i].text)
	}
	if slices.ContainsFunc(l.Allow, isBare) {
		l.Allow = nil
	}
	switch {
	case l.isEmpty():
		return nil
	case l.Kind == nil:
		return l.Decide(argument, func(Rule) bool { return false })
	}
	return l.Kind.Judge(l, argument)
}

// DeniesAll reports whether a rule denies the tool itself, whatever its arguments.
func (l List) DeniesAll() bool { return slices.ContainsFunc(l.Deny, isBare) }

func (l List) isEmpty() bool { return len(l.Allow)+len(l.Deny) == 0 }

// Decide is for a Kind. It denies subject if a deny rule matches, or if there are
// allow rules and none does.
func (l List) Decide(subject string, matches func(Rule) bool) error {
	if i := slices.IndexFunc(l.Deny, matches); i >= 0 {
		return fmt.Errorf("%.200q is denied by the rule %s; do without it", subject, l.Deny[i].text)
	}
	if l.Allow != nil && !slices.ContainsFunc(l.Allow, matches) {
		return l.NotAllowed(fmt.Sprintf("%.200q", subject))
	}
	return nil
}

// NotAllowed is for a Kind. It denies what no allow rule covers, and lists them.
func (l List) NotAllowed(what string) error {
	var texts []string
	for _, r := range l.Allow {
		texts = append(texts, r.text)
	}
	return fmt.Errorf("%s is denied; only these calls are allowed: %s", what, strings.Join(texts, ", "))
}

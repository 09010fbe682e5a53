// Package rule judges a tool call by its main argument, against rules of the form
// TOOL or TOOL(GLOB). A deny rule matches all that it could be meant for; an
// allow rule matches only what it surely is.
package rule

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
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
	if tool == "" || strings.ContainsAny(tool, " \t,)?[{") || hasGlob && (!closed || pattern == "") {
		return Rule{}, errors.New("malformed; write one TOOL or TOOL(GLOB), such as shell(git diff*)")
	}
	return Rule{Tool: tool, Glob: pattern, Deny: deny, text: text}, nil
}

// Names reports whether the rule is about tool.
func (r Rule) Names(tool string) bool { return glob.Text(r.Tool, tool) }

// Kind is what a tool's main argument holds.
type Kind int

// The kinds of main argument.
const (
	None Kind = iota
	Text
	Path
	Shell
	URL
)

// A List holds the rules of one tool. The zero value allows every call.
type List struct {
	kind        Kind
	allow, deny []Rule
}

// Add returns the list with r added, if r makes sense for that kind of argument.
func (l List) Add(r Rule, kind Kind) (List, error) {
	var err error
	switch {
	case r.Glob == "":
	case kind == Path:
		err = glob.Check(r.Glob)
	case kind == URL:
		err = checkURLGlob(r)
	}
	l.kind = kind
	if r.Deny {
		l.deny = append(l.deny, r)
	} else {
		l.allow = append(l.allow, r)
	}
	return l, err
}

// Inherit returns l with the paths that other denies. If l has no allow rule, it
// takes those of other too.
func (l List) Inherit(other List) List {
	if other.kind != Path {
		return l
	}
	l.kind = Path
	l.deny = slices.Concat(l.deny, slices.DeleteFunc(slices.Clone(other.deny), isBare))
	if l.allow == nil {
		l.allow = other.allow
	}
	return l
}

// Respell returns l with each allowed glob replaced by its one meaning, and each
// denied glob by all of its spellings.
func (l List) Respell(meaning func(pattern string) string, spellings func(pattern string) []string) List {
	l.allow = slices.Clone(l.allow)
	for i, r := range l.allow {
		l.allow[i].Glob = meaning(r.Glob)
	}
	var deny []Rule
	for _, r := range l.deny {
		if isBare(r) {
			deny = append(deny, r)
			continue
		}
		for _, spelling := range spellings(r.Glob) {
			r.Glob = spelling
			deny = append(deny, r)
		}
	}
	l.deny = deny
	return l
}

// Judge returns the reason why a call with this main argument is denied, or nil.
func (l List) Judge(argument string) error {
	if i := slices.IndexFunc(l.deny, isBare); i >= 0 {
		return fmt.Errorf("denied by the rule %s; do without this tool", l.deny[i].text)
	}
	if slices.ContainsFunc(l.allow, isBare) {
		l.allow = nil
	}
	if l.allow == nil && l.deny == nil {
		return nil
	}
	switch l.kind {
	case Shell:
		return l.judgeShell(argument)
	case URL:
		return l.judgeURL(argument)
	case Path:
		name := path.Clean(filepath.ToSlash(argument))
		return l.decide(name, func(r Rule) bool {
			if r.Deny {
				return glob.Wide(r.Glob, name)
			}
			return glob.Narrow(r.Glob, name)
		})
	}
	return l.decide(argument, func(r Rule) bool { return l.kind != None && glob.Text(r.Glob, argument) })
}

func (l List) decide(subject string, matches func(Rule) bool) error {
	if i := slices.IndexFunc(l.deny, matches); i >= 0 {
		return fmt.Errorf("%.200q is denied by the rule %s; do without it", subject, l.deny[i].text)
	}
	if l.allow != nil && !slices.ContainsFunc(l.allow, matches) {
		return l.notAllowed(fmt.Sprintf("%.200q", subject))
	}
	return nil
}

func (l List) notAllowed(what string) error {
	var texts []string
	for _, r := range l.allow {
		texts = append(texts, r.text)
	}
	return fmt.Errorf("%s is denied; only these calls are allowed: %s", what, strings.Join(texts, ", "))
}

func isBare(r Rule) bool { return r.Glob == "" }

package tools

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agentctl/pkg/tools/internal/rule"
)

// DefaultTimeout limits a call when neither its Tool nor the Policy does.
const DefaultTimeout = 10 * time.Minute

// The names of the built-in tools.
const (
	calculatorName  = "calculator"
	readFileName    = "read_file"
	listFilesName   = "list_files"
	searchFilesName = "search_files"
	writeFileName   = "write_file"
	editFileName    = "edit_file"
	shellName       = "shell"
	fetchName       = "fetch"
)

// A Policy limits what the tools of a Set may do.
type Policy struct {
	// Allow and Deny hold rules of the form TOOL or TOOL(GLOB). Deny wins, and
	// once a tool has an allow rule its other calls are denied.
	Allow, Deny []string
	// Timeout limits one call; 0 means DefaultTimeout.
	Timeout time.Duration
}

// A rulebook holds each tool's rules by its name. A tool with none is free.
type rulebook map[string]rule.List

func newRulebook(tools []Tool, policy Policy) (rulebook, error) {
	book := rulebook{}
	for i, text := range slices.Concat(policy.Allow, policy.Deny) {
		if err := book.add(text, i >= len(policy.Allow), tools); err != nil {
			return nil, fmt.Errorf("rule %q: %w", text, err)
		}
	}
	// Either tool can change a file, so a path closed to one is closed to both.
	write, edit := book[writeFileName], book[editFileName]
	book[writeFileName], book[editFileName] = write.Inherit(edit), edit.Inherit(write)
	return book, nil
}

func (b rulebook) add(text string, deny bool, tools []Tool) error {
	r, err := rule.Parse(text, deny)
	if err != nil {
		return err
	}
	var names []string
	named, applies := false, false
	for _, tool := range tools {
		names = append(names, tool.Name)
		if !r.Names(tool.Name) {
			continue
		}
		named, applies = true, applies || r.Glob == "" || tool.MainArgument != ""
		if b[tool.Name], err = b[tool.Name].Add(r, argumentKind(tool)); err != nil {
			return err
		}
	}
	if named && !applies {
		return fmt.Errorf("%s has no main argument to match; write the rule without parentheses", r.Tool)
	}
	builtIn := []string{calculatorName, readFileName, listFilesName, searchFilesName, writeFileName, editFileName, shellName, fetchName}
	if named || slices.ContainsFunc(builtIn, r.Names) {
		return nil
	}
	if meant := r.Meant(names); meant != "" {
		return fmt.Errorf("no tool is named %s; did you mean %q?", r.Tool, meant)
	}
	return nil
}

func argumentKind(tool Tool) rule.Kind {
	switch {
	case tool.MainArgument == "":
		return rule.None
	case tool.MainArgument == "path":
		return rule.Path
	case tool.Name == shellName:
		return rule.Shell
	case tool.Name == fetchName:
		return rule.URL
	}
	return rule.Text
}

func denial(reason error) error {
	if reason == nil {
		return nil
	}
	return Errorf(CodeDenied, "%v", reason)
}

// A Set hands its rules to a running tool, which alone can see where a symbolic
// link or a redirect leads.
type rulesKey struct{}

func withRules(ctx context.Context, book rulebook) context.Context {
	return context.WithValue(ctx, rulesKey{}, book)
}

func rulesFor(ctx context.Context, tool string) rule.List {
	book, _ := ctx.Value(rulesKey{}).(rulebook)
	return book[tool]
}

package instructions

import (
	"fmt"
	"path/filepath"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
)

// deniedPaths returns the rules that deny paths to read_file. One without a glob only
// takes the tool away.
func deniedPaths(deny []string) (rule.List, error) {
	var rules []rule.Rule
	for _, text := range deny {
		r, err := rule.Parse(text, true)
		if err != nil {
			return rule.List{}, fmt.Errorf("rule %q: %w", text, err)
		}
		if r.Glob != "" {
			rules = append(rules, r)
		}
	}
	return rule.Select(rules, rule.Path, tools.RoleReadFile), nil
}

// read is readText for a file that no rule denies, by its name or by where its links lead.
func (l *loader) read(bound, file string) (string, error) {
	inside, err := resolve(bound, file)
	if err != nil {
		return "", err
	}
	for _, name := range []string{file, filepath.Join(bound, inside)} {
		// Rules start at the workspace, so a file above it is judged from the repository's top.
		from := l.workspace.Dir()
		if _, inside := fsutil.Below(from, name); !inside {
			from = bound
		}
		local, err := filepath.Rel(from, name)
		if err != nil {
			return "", err
		}
		if err := l.denied.Judge(local); err != nil {
			return "", err
		}
	}
	return readText(l.workspace, bound, file)
}

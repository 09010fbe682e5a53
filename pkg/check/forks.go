package check

import (
	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

// dependencyEntries pick, from the entries of a manifest, the names of all its dependencies,
// and of those that it takes from a folder.
var dependencyEntries = []struct {
	manifest   globs
	all, local string
}{
	{
		manifest: "go.mod",
		all:      `^require=(.+?)v\d+\.\d+\.\d`,
		local:    `^replace=(.+?)(?:v\d+\.\d+\.\d.*)?=>[./]`,
	},
	{
		manifest: "package.json",
		all:      `^\w+ependencies\.(.+?)=`,
		local:    `^(?:\w+ependencies|resolutions|(?:pnpm\.)?overrides)\.(.+?)=(?:file:|link:|portal:|[./])`,
	},
	{
		manifest: "Cargo.toml",
		all:      `dependencies\.([^.=]+)[.=]`,
		local:    `(?:dependencies|^patch\.[^.]+)\.([^.=]+)\.path=`,
	},
}

// forksDependency reports whether an edit to a manifest puts a local folder in the place of
// a published dependency. That is one more way to edit the dependency.
func (d *dependencies) forksDependency(edit change.Edit) bool {
	for _, row := range dependencyEntries {
		if edit.Status != workspace.Modified || edit.Read == nil || !row.manifest.MatchName(edit.Path) {
			continue
		}
		content, _ := edit.Read()
		after, _ := entries(edit.Path, string(content)) // a broken one fails the check
		before := d.entriesOf(edit.Path)
		wasDependency := namesIn(before, row.all)
		wasLocal := namesIn(before, row.local)
		for name := range namesIn(after, row.local) {
			if wasDependency[name] && !wasLocal[name] {
				return true
			}
		}
	}
	return false
}

// namesIn returns what the group of a regular expression finds in entries.
func namesIn(entries []string, source string) map[string]bool {
	names := map[string]bool{}
	expression := newPattern(source)()
	for _, entry := range entries {
		if match := expression.FindStringSubmatch(entry); match != nil {
			names[match[1]] = true
		}
	}
	return names
}

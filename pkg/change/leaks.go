package change

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/secret"
)

// leaks says where the change saves a mask, or puts a known secret where git would publish it.
func (c *Change) leaks() (faults []string) {
	_, inRepository := git.Around(c.top)
	for _, change := range c.found.Files {
		class := change.Class()
		isOrdinary := class == tree.Plain || class == tree.Ignored // git's own files and dependencies are not
		if !isOrdinary || !change.New.IsFile() {
			continue
		}
		isPublic := class == tree.Plain && inRepository
		faults = append(faults, c.leaksIn(c.inWorkspace(change.Path), change.Old, c.searchNew(change), isPublic)...)
	}
	for _, version := range c.found.versions {
		name := "the message of a commit or tag"
		var original tree.Entry
		if version.Path != "" {
			name = "the committed or staged " + c.inWorkspace(version.Path)
			original = c.publicOriginal(version.Path)
		}
		faults = append(faults, c.leaksIn(name, original, c.searchVersion(version), true)...)
	}
	if inRepository {
		faults = append(faults, c.exposedSecrets()...)
	}
	return faults
}

// exposedSecrets names the user's files that hold a known secret, and that git ignores no longer.
func (c *Change) exposedSecrets() (faults []string) {
	ignores := c.ignoresAfterwards()
	if ignores == nil {
		return nil
	}
	isChanged := map[string]bool{}
	for _, change := range c.found.Files {
		isChanged[change.Path] = true
	}
	for name, entry := range c.site.originals {
		if !entry.IsIgnored() || !entry.Mode.IsRegular() {
			continue
		}
		if isChanged[name] || ignores(name) {
			continue
		}
		kinds := slices.DeleteFunc(c.searchFile(name).kinds, c.wasPublic)
		if len(kinds) > 0 {
			faults = append(faults, fmt.Sprintf("%s holds a secret (%s), so git must go on ignoring it", c.inWorkspace(name), kinds[0]))
		}
	}
	return faults
}

// ignoresAfterwards returns git's rules as the change leaves them, or nil if it changes none.
func (c *Change) ignoresAfterwards() func(name string) bool {
	if !slices.ContainsFunc(c.found.Files, func(change tree.Change) bool { return isGitignore(change.Path) }) {
		return nil
	}
	files := map[string]string{}
	for name, entry := range c.site.originals {
		if isGitignore(name) && entry.Class == tree.Bulk { // nobody has read those in ignored folders
			files[name] = git.Read(filepath.Join(c.top, name))
		}
	}
	for _, change := range c.found.Files {
		if isGitignore(change.Path) {
			patterns, _ := readOrEmpty(c.store, change.New) // what cannot be read ignores nothing
			files[change.Path] = string(patterns)
		}
	}
	return c.site.rules().With(files).Matcher()
}

func isGitignore(name string) bool { return path.Base(name) == ".gitignore" }

// leaksIn names the masks and secrets that were found in a file, and that its original lacked.
// Secrets count only if isPublic says that git would publish the file.
func (c *Change) leaksIn(name string, original tree.Entry, found findings, isPublic bool) (faults []string) {
	if !isPublic {
		found.kinds = nil
	} else if !original.Exists() && len(c.origin.Secrets().Known(name)) > 0 {
		return []string{"the name of a new file would publish a secret through git; rename it"}
	}
	if !found.hasMask && len(found.kinds) == 0 {
		return nil
	}
	old := c.searchStored(original)
	if found.hasMask && !old.hasMask {
		faults = append(faults, name+" holds a mask such as [secret:KIND:N] in place of the value that it hides; "+
			"restore that line, and edit around it")
	}
	for _, kind := range found.kinds {
		if !slices.Contains(old.kinds, kind) && !c.wasPublic(kind) {
			faults = append(faults, fmt.Sprintf("%s would publish a secret (%s) through git; refer to it by name", name, kind))
		}
	}
	return faults
}

// publicOriginal returns the original of a path, if git tracked it.
func (c *Change) publicOriginal(name string) tree.Entry {
	entry := c.site.original(name)
	if entry.Class != tree.Plain || c.source != nil && !c.source.Tracks(name) {
		return tree.Entry{}
	}
	return entry
}

// wasPublic reports whether a kind of secret stood in a tracked file before the change, as the
// password of a test database may.
func (c *Change) wasPublic(kind string) bool {
	for name, entry := range c.site.originals {
		if entry.Class != tree.Plain || !entry.Mode.IsRegular() || entry.Size > tree.MaxPacked {
			continue
		}
		if slices.Contains(c.searchStored(entry).kinds, kind) && c.origin.Tracks(context.Background(), c.inWorkspace(name)) {
			return true
		}
	}
	return false
}

// secrets returns the masker that the model's tools have, so that a mask means the same everywhere.
func (c *Change) secrets() *secret.Masker {
	if c.work != nil {
		return c.work.Secrets()
	}
	return c.origin.Secrets()
}

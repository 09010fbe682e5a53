package change

import (
	"context"
	"fmt"
	"slices"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/secret"
)

// maxInspected is the size of the largest file that is searched for masks and secrets.
const maxInspected = 4 << 20

// leaks says where the change saves a mask, or puts a known secret where git would publish it.
func (c *Change) leaks() (faults []string) {
	_, inRepository := git.Around(c.top)
	for _, change := range c.found.Files {
		class := change.Class()
		if class != tree.Plain && class != tree.Ignored {
			continue
		}
		if !change.New.IsFile() || change.New.Size > maxInspected {
			continue
		}
		content, err := c.store.Read(change.New)
		if err != nil { // a live change keeps no ignored content
			content, _ = c.origin.Root().ReadFile(change.Path)
		}
		isPublic := class == tree.Plain && inRepository
		faults = append(faults, c.leaksIn(c.inWorkspace(change.Path), change.Old, content, isPublic)...)
	}
	for _, version := range c.found.versions {
		name := "the message of a commit or tag"
		var original tree.Entry
		if version.Path != "" {
			name = "the committed or staged " + c.inWorkspace(version.Path)
			original = c.publicOriginal(version.Path)
		}
		faults = append(faults, c.leaksIn(name, original, version.Content, true)...)
	}
	return faults
}

// leaksIn finds the masks and secrets that content has and original lacked. Secrets count only
// if isPublic says that git would publish the content.
func (c *Change) leaksIn(name string, original tree.Entry, content []byte, isPublic bool) (faults []string) {
	var kinds []string
	if isPublic {
		if !original.Exists() && len(c.origin.Secrets().Known(name)) > 0 {
			return []string{"the name of a new file would publish a secret through git; rename it"}
		}
		kinds = c.origin.Secrets().Known(string(content))
	}
	hasMask := c.secrets().HasMask(string(content))
	if !hasMask && len(kinds) == 0 {
		return nil
	}
	old, _ := readOrEmpty(c.store, original) // content that was not kept counts as holding neither
	if hasMask && !c.secrets().HasMask(string(old)) {
		faults = append(faults, name+" holds a mask such as [secret:KIND:N] in place of the value that it hides; "+
			"restore that line, and edit around it")
	}
	for _, kind := range kinds {
		if !c.wasPublic(kind, old) {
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

// wasPublic reports whether a kind of secret stood in old, or in a tracked file, before the
// change, as the password of a test database may.
func (c *Change) wasPublic(kind string, old []byte) bool {
	has := func(content []byte) bool { return slices.Contains(c.origin.Secrets().Known(string(content)), kind) }
	if has(old) {
		return true
	}
	for name, entry := range c.site.originals {
		if entry.Class != tree.Plain || !entry.Mode.IsRegular() || entry.Size > tree.MaxPacked {
			continue
		}
		if content, _ := c.store.Read(entry); has(content) && c.origin.Tracks(context.Background(), c.inWorkspace(name)) {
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

package change

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
)

// maxInspected is the size of the largest file that is searched for masks and secrets.
const maxInspected = 4 << 20

// inspect is the last look at the change, whatever tool made it.
func (c *Change) inspect() error {
	if c.found == nil {
		return nil
	}
	if faults := slices.Concat(c.found.faults, c.breaches(), c.plantedHooks(), c.plantedCommands()); len(faults) > 0 {
		return rejectFor(Breach, faults)
	}
	if faults := c.leaks(); len(faults) > 0 {
		return rejectFor(Secret, faults)
	}
	return nil
}

func rejectFor(reason Reason, faults []string) *Rejection {
	const most = 10
	faults = slices.Compact(slices.Sorted(slices.Values(faults)))
	message := faults[0]
	if len(faults) > 1 {
		message += fmt.Sprintf(" (and %d more)", len(faults)-1)
	}
	listed := strings.Join(faults[:min(len(faults), most)], "\n- ")
	return &Rejection{Reason: reason, Message: message, Feedback: "Your change cannot be delivered as it is:\n- " + listed + "\nMend that, then answer again."}
}

// breaches says which files, commits and entries of the index break the workspace's rules.
func (c *Change) breaches() (faults []string) {
	if c.origin.Protection() == "" {
		return nil
	}
	links := c.links()
	forbids := func(name string, ignored bool) string {
		if why := c.origin.Forbids(c.inWorkspace(name), ignored); why != "" {
			return why
		}
		for _, alias := range links.namesOf(name)[1:] {
			if why := c.origin.Forbids(c.inWorkspace(alias), true); why != "" {
				return why
			}
		}
		return ""
	}
	for _, change := range c.found.Files {
		isReport := c.isByChecks(change) && !change.Old.Exists()
		if !isOfFile(change) || change.InGit() || isReport {
			continue
		}
		if why := forbids(change.Path, change.Class() != tree.Plain); why != "" {
			faults = append(faults, c.inWorkspace(change.Path)+" "+why)
		}
	}
	for _, version := range c.unseenVersions() {
		if why := forbids(version.Path, false); why != "" && version.Final {
			faults = append(faults, c.inWorkspace(version.Path)+" is changed in a commit or the index, but "+why)
		}
	}
	return faults
}

// unseenVersions returns the committed and staged files that differ both from the
// original and from what the change leaves in the workspace.
func (c *Change) unseenVersions() []git.Version {
	now := tree.Entries{}
	for _, change := range c.found.Files {
		now[change.Path] = change.New
	}
	return slices.DeleteFunc(slices.Clone(c.found.versions), func(version git.Version) bool {
		changed, isChanged := now[version.Path]
		return version.Path == "" || c.holds(c.site.original(version.Path), version) || isChanged && c.holds(changed, version)
	})
}

// holds reports whether entry is version, but for its line ends. Of large files and LFS content that is not known.
func (c *Change) holds(entry tree.Entry, version git.Version) bool {
	if version.Deleted || !entry.IsFile() {
		return version.Deleted == !entry.IsFile()
	}
	if version.Content == nil || bytes.HasPrefix(version.Content, []byte("version https://git-lfs")) {
		return true
	}
	content, err := c.store.Read(entry)
	withLF := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")) }
	return err != nil || bytes.Equal(withLF(content), withLF(version.Content))
}

// plantedHooks says which files are git's hooks though they lie outside its folder.
func (c *Change) plantedHooks() (faults []string) {
	hooks, isLinked := c.origin.LinkedHooks()
	if !isLinked {
		return nil
	}
	for _, change := range c.found.Files {
		if name := c.inWorkspace(change.Path); isOfFile(change) && fsutil.Within(name, hooks) {
			faults = append(faults, name+" is one of git's hooks and must stay as it is")
		}
	}
	return faults
}

// plantedCommands says where a rebase under way would run a command when the user goes on with it.
func (c *Change) plantedCommands() (faults []string) {
	for _, r := range c.found.Repositories {
		for _, change := range r.Operation {
			old, _ := readOrEmpty(c.store, change.Old)
			now, _ := readOrEmpty(c.store, change.New)
			for line := range strings.Lines(string(now)) {
				if runsCommand(path.Base(change.Path), strings.TrimSpace(line)) && !bytes.Contains(old, []byte(line)) {
					faults = append(faults, "the rebase under way has a step that runs a command; finish it, or abort it")
				}
			}
		}
	}
	return faults
}

func runsCommand(file, line string) bool {
	switch file {
	case "git-rebase-todo", "todo":
		return strings.HasPrefix(line, "x") || strings.HasPrefix(line, "exec")
	case "strategy":
		return !slices.Contains([]string{"ort", "recursive", "resolve", "ours", "subtree"}, line)
	}
	return false
}

// leaks says where the change saves a mask, or puts a known secret where git would publish it.
func (c *Change) leaks() (faults []string) {
	_, inRepository := git.Around(c.top)
	judge := func(name string, original tree.Entry, content []byte, isPublic bool) {
		hasMask := c.secrets().HasMask(string(content))
		var kinds []string
		if isPublic {
			kinds = c.origin.Secrets().Known(string(content))
		}
		if isPublic && !original.Exists() && len(c.origin.Secrets().Known(name)) > 0 {
			faults = append(faults, "the name of a new file would publish a secret through git; rename it")
			return
		}
		if !hasMask && len(kinds) == 0 {
			return
		}
		old, _ := readOrEmpty(c.store, original) // what was not kept held neither
		if hasMask && !c.secrets().HasMask(string(old)) {
			faults = append(faults, name+" holds a mask such as [secret:KIND:N] in place of the value that it hides; restore that line, and edit around it")
		}
		for _, kind := range kinds {
			if !c.wasPublic(kind, old) {
				faults = append(faults, fmt.Sprintf("%s would publish a secret (%s) through git; refer to it by name", name, kind))
			}
		}
	}
	for _, change := range c.found.Files {
		class := change.Class()
		if !change.New.IsFile() || change.New.Size > maxInspected || class != tree.Plain && class != tree.Ignored {
			continue
		}
		content, err := c.store.Read(change.New)
		if err != nil { // a live change keeps no ignored content
			content, _ = c.origin.Root().ReadFile(change.Path)
		}
		judge(c.inWorkspace(change.Path), change.Old, content, class == tree.Plain && inRepository)
	}
	for _, version := range c.found.versions {
		if version.Path == "" {
			judge("the message of a commit or tag", tree.Entry{}, version.Content, true)
		} else {
			judge("the committed or staged "+c.inWorkspace(version.Path), c.publicOriginal(version.Path), version.Content, true)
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

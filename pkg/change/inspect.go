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

// inspect rejects a change that touches protected files or leaks a secret, whichever tool made it.
func (c *Change) inspect() error {
	if c.found == nil {
		return nil
	}
	faults := slices.Concat(c.found.faults, c.breaches(), c.plantedHooks(), c.plantedCommands())
	if len(faults) > 0 {
		return rejectFor(Breach, faults)
	}
	if faults := c.leaks(); len(faults) > 0 {
		return rejectFor(Secret, faults)
	}
	return nil
}

func rejectFor(reason Reason, faults []string) *Rejection {
	const most = 10
	faults = sortedSet(faults)
	message := faults[0]
	if len(faults) > 1 {
		message += fmt.Sprintf(" (and %d more)", len(faults)-1)
	}
	listed := strings.Join(faults[:min(len(faults), most)], "\n- ")
	return &Rejection{
		Reason:   reason,
		Message:  message,
		Feedback: "Your change cannot be delivered as it is:\n- " + listed + "\nMend that, then answer again.",
	}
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
		if !touchesFile(change) || change.InGit() || isReport {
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
func (c *Change) unseenVersions() (unseen []git.Version) {
	now := tree.Entries{}
	for _, change := range c.found.Files {
		now[change.Path] = change.New
	}
	for _, version := range c.found.versions {
		if version.Path == "" || c.holds(c.site.original(version.Path), version) {
			continue
		}
		if changed, isChanged := now[version.Path]; isChanged && c.holds(changed, version) {
			continue
		}
		unseen = append(unseen, version)
	}
	return unseen
}

// holds reports whether entry has the content of version, apart from line ends. It assumes so for
// large files and LFS pointers, which it cannot compare.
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
		if name := c.inWorkspace(change.Path); touchesFile(change) && fsutil.Within(name, hooks) {
			faults = append(faults, name+" is one of git's hooks and must stay as it is")
		}
	}
	return faults
}

// plantedCommands finds steps that the model added to a rebase under way, and that would run a
// command when the user continues it.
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

// checkpoint lists the workspace and stores its files. It reads no file whose stamp is as in earlier.
func (l *inPlace) checkpoint(ctx context.Context, earlier tree.Entries) (err error) {
	l.before, err = l.listing.List(ctx)
	if err != nil {
		return err
	}
	unread := l.unread(l.before.Entries, earlier)
	size := int64(0)
	for _, name := range unread {
		if entry := l.before.Entries[name]; entry.Class != tree.Object { // objects are hard-linked
			size += entry.Size
		}
	}
	if size > maxStateSize {
		return fmt.Errorf("that would take %.1f GiB, and the limit is %d", float64(size)/(1<<30), maxStateSize>>30)
	}
	l.listing.Base = &l.before
	l.now = l.before.Entries
	return l.store.Keep(ctx, l.listing.Folder, l.before.Entries, unread)
}

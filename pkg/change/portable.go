package change

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
)

// A Portable is a change in a form that can travel to another checkout, and be stored as
// JSON. It holds no ignored file. [Change.Import] trusts nothing in it.
type Portable struct {
	Files   []PortableFile   `json:"files,omitempty"`
	Commits *PortableCommits `json:"commits,omitempty"`
	// Lacks names the parts of the change that could not come along.
	Lacks []string `json:"lacks,omitempty"`
}

// A PortableFile is the change to one path, which leads from the top of the repository.
type PortableFile struct {
	Path git.Name `json:"path"`
	// Old and New stand for its kind and content, and are empty if there is no file.
	Old   string   `json:"old,omitempty"`
	New   string   `json:"new,omitempty"`
	Patch git.Name `json:"patch,omitempty"`
	// Ambiguous means that the lines around an edit are in Old twice, so Patch may be applied only to Old.
	Ambiguous bool `json:"ambiguous,omitempty"`
}

// outline returns f without its patch.
func (f PortableFile) outline() PortableFile {
	return PortableFile{Path: f.Path, Old: f.Old, New: f.New}
}

// PortableCommits are the change to git's refs, index and stashes.
type PortableCommits struct {
	git.Change
	Pack []byte `json:"pack,omitempty"` // of the objects that they need
}

// IsEmpty reports whether p stands for no change.
func (p Portable) IsEmpty() bool { return len(p.Files)+len(p.Lacks) == 0 && p.Commits == nil }

// An Audience is who may get to see a Portable.
type Audience int

// What is Public holds no secret.
const (
	Private Audience = iota
	Public
)

const (
	// maxPortable is the size of the largest file, or pack of commits, that travels.
	maxPortable = 16 << 20
	lacksGit    = "its commits, index or stashes"
)

// stateName sums up the kind and content of a file. It is the same for two entries that git does
// not tell apart.
func stateName(entry tree.Entry) string {
	switch {
	case !entry.IsFile():
		return ""
	case entry.IsLink():
		return fmt.Sprintf("link:%x", entry.Sum)
	case entry.Mode&0o100 != 0:
		return fmt.Sprintf("program:%x", entry.Sum)
	}
	return fmt.Sprintf("file:%x", entry.Sum)
}

func outlineOf(change tree.Change) PortableFile {
	return PortableFile{Path: git.Name(change.Path), Old: stateName(change.Old), New: stateName(change.New)}
}

// Outline returns the files that the last Scan found and git does not ignore, without their patches.
func (c *Change) Outline() []PortableFile { return outlineOfAll(c.contents().Files) }

func outlineOfAll(changes []tree.Change) (files []PortableFile) {
	for _, change := range changes {
		if file := outlineOf(change); change.Class() == tree.Plain && file.Old != file.New {
			files = append(files, file)
		}
	}
	return files
}

// Outline returns the files of p without their patches.
func (p Portable) Outline() []PortableFile {
	files := slices.Clone(p.Files)
	for i, file := range files {
		files[i] = file.outline()
	}
	return files
}

// Export returns the change as it is now, and leaves the jobs in the Checkout running.
// It takes from earlier the patches of the files that have not changed since.
func (c *Change) Export(ctx context.Context, earlier Portable, audience Audience) (p Portable, err error) {
	found, err := c.peek(ctx)
	if err != nil {
		return p, err
	}
	known := map[PortableFile]PortableFile{} // by their outlines
	for _, file := range earlier.Files {
		known[file.outline()] = file
	}
	var changes []tree.Change
	for _, change := range found.Files {
		switch {
		case stateName(change.Old) == stateName(change.New):
		case audience == Public && c.secrets().Mask(change.Path) != change.Path:
			p.Lacks = append(p.Lacks, c.secrets().Mask(c.partName(change)))
		case !c.canExport(change):
			p.Lacks = append(p.Lacks, c.partName(change))
		default:
			changes = append(changes, change)
		}
	}
	if err := c.addPatches(ctx, known, changes); err != nil {
		return p, err
	}
	for _, change := range changes {
		file := known[outlineOf(change)]
		if audience == Public && !c.mayPublish(ctx, change, string(file.Patch)) {
			p.Lacks = append(p.Lacks, c.partName(change))
		} else {
			p.Files = append(p.Files, file)
		}
	}
	p.Commits = c.exportCommits(ctx, found, audience)
	if p.Commits == nil && len(found.Repositories) > 0 {
		p.Lacks = append(p.Lacks, lacksGit)
	}
	p.Lacks = sortedSet(p.Lacks)
	return p, nil
}

// canExport reports whether the change to a file can travel as a patch.
func (c *Change) canExport(change tree.Change) bool {
	if change.Class() != tree.Plain || c.wasIgnored(change.Path) {
		return false
	}
	return max(change.Old.Size, change.New.Size) <= maxPortable && CanPatch(c.origin)
}

// wasIgnored reports whether git ignored a path before the change, which may have added it by force.
func (c *Change) wasIgnored(name string) bool {
	return c.source != nil && name != "" && c.isIgnored(name)
}

// peek reads the change like Scan, but stops no jobs and does not remember the result.
func (c *Change) peek(ctx context.Context) (*scan, error) {
	if c.work == nil {
		return &scan{Contents: c.contents()}, nil
	}
	found, err := c.site.scan(ctx, c.keptPaths())
	if err != nil {
		return nil, err
	}
	if len(found.faults) > 0 {
		return nil, rejectFor(Breach, found.faults)
	}
	c.restrictToBranch(found)
	return found, nil
}

// partName names a file, or the folder of dependencies or of git's that it is in.
func (c *Change) partName(change tree.Change) string {
	name := change.Path
	if change.Class() == tree.Bulk {
		name, _ = dependencyFolder(name)
	} else if top, _, found := strings.Cut("/"+name, "/.git/"); found {
		name = (top + "/.git")[1:]
	}
	return c.inWorkspace(name)
}

// addPatches adds to known the patches that it lacks for the sorted changes.
func (c *Change) addPatches(ctx context.Context, known map[PortableFile]PortableFile, changes []tree.Change) error {
	var before, after []git.File
	var unknown []tree.Change
	for _, change := range changes {
		if known[outlineOf(change)].Patch == "" {
			unknown = append(unknown, change)
			before = c.appendFile(before, change.Path, change.Old)
			after = c.appendFile(after, change.Path, change.New)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	patches, err := findGit(c.origin).DiffEach(ctx, before, after)
	if err != nil {
		return err
	}
	if len(patches) != len(unknown) {
		return fmt.Errorf("git made %d patches of %d files", len(patches), len(unknown))
	}
	for i, change := range unknown {
		old, err := readOrEmpty(c.store, change.Old)
		if err != nil {
			return err
		}
		file := outlineOf(change)
		file.Patch = git.Name(patches[i])
		file.Ambiguous = git.IsAmbiguous(string(file.Patch), old)
		known[file.outline()] = file
	}
	return nil
}

// mayPublish reports whether the patch of a change shows no secret. One that was exported
// before is not searched again, or each step of a run would read the whole change.
func (c *Change) mayPublish(ctx context.Context, change tree.Change, patch string) bool {
	file := outlineOf(change)
	if c.published[file] {
		return true
	}
	if c.showsSecret(ctx, change, patch) {
		return false
	}
	if c.published == nil {
		c.published = map[PortableFile]bool{}
	}
	c.published[file] = true
	return true
}

// showsSecret reports whether a secret can be read from the patch of a change.
func (c *Change) showsSecret(ctx context.Context, change tree.Change, patch string) bool {
	isBinary := strings.Contains(patch, "\nGIT binary patch\n") // which holds both sides, compressed
	for _, entry := range []tree.Entry{change.Old, change.New} {
		content, _ := readOrEmpty(c.store, entry)
		for _, line := range c.secretLines(ctx, change.Path, string(content)) {
			if isBinary || strings.Contains(patch, line) {
				return true
			}
		}
	}
	return false
}

// secretLines returns the lines of a file that a model would not be shown as they are.
func (c *Change) secretLines(ctx context.Context, name, content string) (lines []string) {
	name = c.inWorkspace(name)
	shown := c.secrets().File(name, func() bool { return c.origin.Tracks(ctx, name) }).Mask(content)
	if shown == content && len(c.origin.Secrets().Known(content)) == 0 {
		return nil
	}
	isShown := setOf(strings.Split(shown, "\n"))
	for line := range strings.SplitSeq(content, "\n") {
		if !isShown[line] || len(c.origin.Secrets().Known(line)) > 0 {
			lines = append(lines, line)
		}
	}
	return lines
}

// exportCommits returns nil unless all that was done to git can travel.
func (c *Change) exportCommits(ctx context.Context, found *scan, audience Audience) *PortableCommits {
	if len(found.Repositories) != 1 {
		return nil
	}
	r := found.Repositories[0]
	if r.Top != "." || len(r.Operation) > 0 || len(r.LFS) > 0 {
		return nil
	}
	if r.Objects.Size > maxPortable || !r.IsPortable() {
		return nil
	}
	versions := slices.Concat(found.versions, found.stashed)
	if slices.ContainsFunc(versions, func(v git.Version) bool { return c.wasIgnored(v.Path) }) {
		return nil
	}
	holdsSecret := func(v git.Version) bool {
		return len(c.secretLines(ctx, v.Path, string(v.Content))) > 0 || c.secrets().Mask(v.Path) != v.Path
	}
	if audience == Public && slices.ContainsFunc(versions, holdsSecret) {
		return nil
	}
	pack, err := c.store.Read(r.Objects)
	if err != nil {
		return nil
	}
	return &PortableCommits{Change: r.Change, Pack: pack}
}

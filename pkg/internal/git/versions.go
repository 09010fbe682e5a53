package git

import (
	"context"
	"slices"
	"strings"
)

// A Version is what a new commit or the index has at a path from the repository's top.
// With no path, it is the text of a new commit or tag.
type Version struct {
	Path    string
	Deleted bool
	Size    int64
	Content []byte // nil if it is large
	// Final means that a branch ends with it, or that it is staged.
	Final bool

	object string
}

// MaxVersion is the size of the largest Version that is read.
const MaxVersion = 4 << 20

// NewVersions returns what change commits or stages in a repository that was in the
// state before. Commits that were only fetched do not count, nor does a file that is as
// in the commit which was checked out.
func (c Command) NewVersions(ctx context.Context, before State, change Change) ([]Version, error) {
	var revisions []string
	for _, u := range change.Refs {
		switch {
		case u.New == "" || strings.HasPrefix(u.New, symbolic):
		case strings.HasPrefix(string(u.Name), "refs/remotes/"):
			revisions = append(revisions, "^"+u.New)
		default:
			revisions = append(revisions, u.New)
		}
	}
	for _, object := range before.objects() {
		revisions = append(revisions, "^"+object)
	}
	commits, err := c.withStdin(asLines(revisions)).Run(ctx, "rev-list", "--topo-order", "--ignore-missing", "--stdin")
	if err != nil {
		return nil, err
	}
	listed, err := c.withStdin(commits).Run(ctx,
		"diff-tree", "--stdin", "-z", "-r", "-c", "--root", "--no-renames", "--no-commit-id")
	if err != nil {
		return nil, err
	}

	var versions []Version
	later := map[Name]bool{} // the newest commits come first
	for _, u := range parseDiff(listed) {
		versions = appendVersion(versions, u, !later[u.Name])
		later[u.Name] = true
	}
	for _, u := range change.Index {
		versions = appendVersion(versions, u, true)
	}
	versions, err = c.dropUnchanged(ctx, before.Commit(), versions)
	if err != nil {
		return nil, err
	}
	for commit := range strings.FieldsSeq(commits) {
		versions = append(versions, Version{object: commit})
	}
	for _, u := range change.Refs {
		if strings.HasPrefix(string(u.Name), "refs/tags/") && u.New != "" {
			versions = append(versions, Version{object: u.New})
		}
	}
	return versions, c.read(ctx, versions)
}

// StashVersions is NewVersions for stashes. Their subjects count as texts too.
func (c Command) StashVersions(ctx context.Context, before State, stashes []Stash) ([]Version, error) {
	if len(stashes) == 0 {
		return nil, nil
	}
	versions, err := c.NewVersions(ctx, before, Change{Refs: asRefs(stashes)})
	for _, stash := range stashes {
		versions = append(versions, Version{Content: []byte(stash.Subject)})
	}
	return versions, err
}

func asRefs(stashes []Stash) (refs []Update) {
	for _, stash := range stashes {
		refs = append(refs, Update{Name: stashRef, New: stash.Commit})
	}
	return refs
}

// dropUnchanged removes the versions that are the same in commit.
func (c Command) dropUnchanged(ctx context.Context, commit string, versions []Version) ([]Version, error) {
	if commit == "" || len(versions) == 0 {
		return versions, nil
	}
	files, err := c.filesOf(ctx, commit)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(versions, func(v Version) bool { return v.object == files[v.Path].object }), nil
}

// filesOf returns the entries of a commit by their paths: all, or those that pathspecs match. The
// commit "" has none.
func (c Command) filesOf(ctx context.Context, commit string, pathspecs ...string) (map[string]entry, error) {
	if commit == "" {
		return nil, nil
	}
	listed, err := c.Run(ctx, append([]string{"ls-tree", "-z", "-r", "--full-tree", commit, "--"}, pathspecs...)...)
	return parseTree(listed), err
}

func appendVersion(versions []Version, u Update, final bool) []Version {
	entries := entriesOf(u.New)
	switch {
	case len(entries) == 0:
		return append(versions, Version{Path: string(u.Name), Deleted: true, Final: final})
	case len(entries) > 1 || entries[0].mode == submoduleMode || strings.HasSuffix(u.New, intentToAdd):
		return versions
	}
	return append(versions, Version{Path: string(u.Name), Final: final, object: entries[0].object})
}

// read fills in the Size of the versions in lists, and the Content of those up to MaxVersion.
func (c Command) read(ctx context.Context, lists ...[]Version) error {
	var objects []string
	for _, v := range slices.Concat(lists...) {
		if v.object != "" {
			objects = append(objects, v.object)
		}
	}
	slices.Sort(objects)
	objects = slices.Compact(objects)
	sizes, err := c.withStdin(asLines(objects)).Run(ctx, "cat-file", "--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return err
	}
	sizeOf := parseSizes(sizes)
	small := slices.DeleteFunc(objects, func(object string) bool {
		size, exists := sizeOf[object]
		return !exists || size > MaxVersion
	})
	batch, err := c.withStdin(asLines(small)).Run(ctx, "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return err
	}
	contents, err := parseBatch(batch, small)
	if err != nil {
		return err
	}
	for _, versions := range lists {
		for i, v := range versions {
			versions[i].Size = sizeOf[v.object]
			versions[i].Content = contents[v.object]
		}
	}
	return nil
}

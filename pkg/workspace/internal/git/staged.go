package git

import (
	"bytes"
	"context"
	"crypto/sha1" //nolint:gosec // it is how git names content
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Version is what a commit or the index has at a path from the repository's top.
type Version struct {
	Path string
	Blob string // empty if the file is gone
}

// Holds reports whether v is content, as it is or with its line ends converted.
func (v Version) Holds(content []byte) bool {
	return slices.ContainsFunc([][]byte{content, bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))}, func(content []byte) bool {
		hash := sha256.New()
		if len(v.Blob) == 2*sha1.Size {
			hash = sha1.New() //nolint:gosec // as above
		}
		fmt.Fprintf(hash, "blob %d\x00%s", len(content), content)
		return v.Blob == fmt.Sprintf("%x", hash.Sum(nil))
	})
}

// Read returns the content of v.
func (c Command) Read(ctx context.Context, v Version) ([]byte, error) {
	content, err := c.Run(ctx, "cat-file", "blob", v.Blob)
	return []byte(content), err
}

// NewVersions returns what the index, HEAD and the branches have gained or lost since
// the repository was as before. Commits that it had then bring nothing new, and the
// branches of others are left out.
func (c Command) NewVersions(ctx context.Context, before Command, others []string) (found []Version) {
	old, known := before.tips(ctx), []blobs{before.blobs(ctx, "HEAD"), before.blobs(ctx, "")}
	var earlier strings.Builder
	for _, commit := range old {
		earlier.WriteString("^" + commit + "\n")
	}
	judged := map[string]bool{}
	for name, commit := range c.tips(ctx, "--heads") {
		if commit == old[name] || judged[commit] || slices.Contains(others, name) {
			continue
		}
		judged[commit] = true
		walk, bases := c, slices.Clone(known)
		walk.Stdin = strings.NewReader(earlier.String())
		made := strings.Fields(walk.Line(ctx, "rev-list", "--boundary", "--ignore-missing", "--stdin", commit))
		for _, id := range made {
			if base, isBase := strings.CutPrefix(id, "-"); isBase {
				bases = append(bases, c.blobs(ctx, base))
			}
		}
		if len(made) > 0 {
			found = append(found, c.blobs(ctx, commit).beyond(bases)...)
		}
	}
	return append(found, c.blobs(ctx, "").beyond(append(known, c.blobs(ctx, "HEAD")))...)
}

// tips maps HEAD and the refs to their commits.
func (c Command) tips(ctx context.Context, options ...string) map[string]string {
	tips := map[string]string{}
	for line := range strings.Lines(c.Line(ctx, append([]string{"show-ref", "--head"}, options...)...)) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[name] = commit
	}
	return tips
}

// blobs maps the paths of files to the names of their contents.
type blobs map[string]string

// blobs lists a commit, or with "" the index.
func (c Command) blobs(ctx context.Context, commit string) blobs {
	args, column := []string{"ls-tree", "-z", "-r", commit}, 2
	if commit == "" {
		args, column = []string{"ls-files", "-z", "--stage"}, 1
	}
	all := blobs{}
	for line := range strings.SplitSeq(c.Line(ctx, args...), "\x00") {
		const submodule = "160000"
		if head, path, found := strings.Cut(line, "\t"); found && !strings.HasPrefix(head, submodule) {
			all[path] = strings.Fields(head)[column]
		}
	}
	return all
}

// beyond returns the versions that b shares with none of bases.
func (b blobs) beyond(bases []blobs) (found []Version) {
	paths := maps.Clone(b)
	maps.Copy(paths, bases[0])
	for path := range paths {
		if !slices.ContainsFunc(bases, func(base blobs) bool { return base[path] == b[path] }) {
			found = append(found, Version{path, b[path]})
		}
	}
	return found
}

package git

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// DiffEach is Diff with one patch for each path that differs, in the order of the paths.
func (p Program) DiffEach(ctx context.Context, before, after []File) (patches [][]byte, err error) {
	whole, err := p.Diff(ctx, Repository{}, before, after)
	var lastHeader []byte
	for line := range bytes.Lines(whole) {
		// A file that becomes a link has two parts under the same header.
		if bytes.HasPrefix(line, []byte("diff --git ")) && !bytes.Equal(line, lastHeader) {
			patches = append(patches, nil)
			lastHeader = line
		}
		patches[len(patches)-1] = append(patches[len(patches)-1], line...)
	}
	return patches, err
}

// A Patched is a file as a patch leaves it.
type Patched struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
}

var fileModes = map[string]fs.FileMode{"100644": 0o644, "100755": 0o755, "120000": fs.ModeSymlink | 0o777}

// Patch returns all the files that there are once patch is applied to files. It works in
// an index of its own, so a hostile patch can neither read nor write anything else.
func (p Program) Patch(ctx context.Context, files []File, patch string) (patched []Patched, err error) {
	err = p.withCommits(ctx, Repository{}, files, nil, func(git Command) error {
		if _, err := git.Run(ctx, "read-tree", "before"); err != nil {
			return err
		}
		if _, err := git.fed(patch).Run(ctx, "apply", "--cached", "--whitespace=nowarn"); err != nil {
			return err
		}
		patched, err = git.stagedFiles(ctx)
		return err
	})
	return patched, err
}

func (c Command) stagedFiles(ctx context.Context) ([]Patched, error) {
	index, err := c.index(ctx)
	if err != nil {
		return nil, err
	}
	var files []Patched
	var versions []Version
	for name, value := range index {
		entries := entriesOf(value)
		if len(entries) != 1 || fileModes[entries[0].mode] == 0 {
			return nil, fmt.Errorf("%s is neither a file nor a link", name)
		}
		files = append(files, Patched{Path: name, Mode: fileModes[entries[0].mode]})
		versions = append(versions, Version{object: entries[0].object})
	}
	if err := c.read(ctx, versions); err != nil {
		return nil, err
	}
	for i, version := range versions {
		files[i].Content = version.Content
		if version.Content != nil {
			continue
		}
		large, err := c.Run(ctx, "cat-file", "blob", version.object)
		if err != nil {
			return nil, err
		}
		files[i].Content = []byte(large)
	}
	return files, nil
}

// IsPortable reports whether c only moves HEAD, branches and tags and stages files, and
// holds nothing that git could take for an option or a further command.
func (c Change) IsPortable() bool {
	return len(c.Stashed)+len(c.Dropped) == 0 && !slices.ContainsFunc(c.Refs, isOddRef) && !slices.ContainsFunc(c.Index, isOddEntry)
}

func isOddRef(u Update) bool {
	if u.Name == head {
		branch, onBranch := strings.CutPrefix(u.New, symbolic)
		return !IsHex(u.New) && (!onBranch || !isLocalRef(branch))
	}
	return !isLocalRef(string(u.Name)) || !IsHex(u.Old) || !IsHex(u.New)
}

func isLocalRef(name string) bool {
	isLocal := strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/")
	return isLocal && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' })
}

func isOddEntry(u Update) bool {
	isOdd := func(e entry) bool { return !IsHex(e.object) }
	return strings.Contains(string(u.Name), "\x00") || slices.ContainsFunc(entriesOf(u.Old+","+u.New), isOdd)
}

// IsHex reports whether name is empty, or has only the digits that objects are named with.
func IsHex(name string) bool { return strings.Trim(name, "0123456789abcdef") == "" }

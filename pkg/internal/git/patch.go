package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
)

// DiffEach is Diff with a separate patch for each path that differs, sorted by path.
func (p Program) DiffEach(ctx context.Context, before, after []File) ([][]byte, error) {
	whole, err := p.Diff(ctx, Repository{}, before, after)
	return splitPatch(whole), err
}

// A Patched is a file as a patch leaves it.
type Patched struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
}

var fileModes = map[string]fs.FileMode{"100644": 0o644, "100755": 0o755, "120000": fs.ModeSymlink | 0o777}

// Patch applies patch to files, and returns all files of the result. It works in an index of its
// own, so a hostile patch can neither read nor write anything else.
func (p Program) Patch(ctx context.Context, files []File, patch string) (patched []Patched, err error) {
	err = p.withCommits(ctx, Repository{}, files, nil, func(git Command) error {
		if _, err := git.Run(ctx, "read-tree", "before"); err != nil {
			return err
		}
		if _, err := git.withStdin(patch).Run(ctx, "apply", "--cached", "--whitespace=nowarn"); err != nil {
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

// A File is one side of a change.
type File struct {
	Path    string
	Mode    fs.FileMode
	Size    int64
	WriteTo func(io.Writer) error
}

// Diff returns the patch from one list of files to another. They pass through a temporary
// repository, so that no filter or attribute touches their bytes. The patch uses the hash function
// of target, which may be the zero value.
func (p Program) Diff(ctx context.Context, target Repository, before, after []File) (patch []byte, err error) {
	err = p.withCommits(ctx, target, before, after, func(git Command) error {
		printed, err := git.Run(ctx, "diff-tree", "-r", "--patch", "--binary", "--no-renames", "before", "after")
		patch = []byte(printed)
		return err
	})
	return patch, err
}

// withCommits calls use with a temporary repository that has the branches before and after.
func (p Program) withCommits(ctx context.Context, target Repository, before, after []File, use func(Command) error) error {
	return withFiles(nil, func(dir string, _ []string) error {
		git := Command{Program: p, Pristine: true}
		if target.Common != "" && strings.Contains(Read(filepath.Join(target.Common, "config")), "objectformat = sha256") {
			git.variables = []string{"GIT_DEFAULT_HASH=sha256"}
		}
		if _, err := git.Run(ctx, "init", "--quiet", "--bare", "--template=", dir); err != nil {
			return err
		}
		git.GitDir = dir
		reader, writer := io.Pipe()
		defer reader.Close()
		go func() {
			out := bufio.NewWriter(writer)
			writer.CloseWithError(errors.Join(writeCommit(out, "before", before), writeCommit(out, "after", after), out.Flush()))
		}()
		importer := git
		importer.stdin = reader
		importer.settings = []string{"pack.compression=0"} // the pack is read once, so neither that nor deltas pay
		if _, err := importer.Run(ctx, "fast-import", "--quiet", "--depth=0"); err != nil {
			return err
		}
		return use(git)
	})
}

func writeCommit(out *bufio.Writer, branch string, files []File) error {
	fmt.Fprintf(out, "commit refs/heads/%s\ncommitter a <a> 0 +0000\ndata 0\n", branch)
	for _, file := range files {
		mode := "100644"
		if file.Mode&fs.ModeSymlink != 0 {
			mode = "120000"
		} else if file.Mode&0o100 != 0 {
			mode = "100755"
		}
		fmt.Fprintf(out, "M %s inline %s\ndata %d\n", mode, quote(file.Path), file.Size)
		if err := file.WriteTo(out); err != nil {
			return fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return out.WriteByte('\n')
}

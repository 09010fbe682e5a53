package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agentctl/pkg/internal/tempdir"
)

// withFiles calls use with a temporary folder, and a file in it for each of contents.
func withFiles(contents [][]byte, use func(dir string, paths []string) error) error {
	dir, remove, err := tempdir.Make()
	if err != nil {
		return err
	}
	defer remove() //nolint:errcheck // a later run removes it
	var paths []string
	for i, content := range contents {
		paths = append(paths, filepath.Join(dir, strconv.Itoa(i)))
		if err := os.WriteFile(paths[i], content, 0o600); err != nil {
			return err
		}
	}
	return use(dir, paths)
}

// Merge returns ours with the changes from base to theirs, or an error if they overlap.
func (p Program) Merge(ctx context.Context, ours, base, theirs []byte) (merged []byte, err error) {
	err = withFiles([][]byte{ours, base, theirs}, func(_ string, paths []string) error {
		printed, err := Command{Program: p, Pristine: true}.Run(ctx, append([]string{"merge-file", "-p"}, paths...)...)
		merged = []byte(printed)
		return err
	})
	return merged, err
}

// SameIndex reports whether two indexes of a repository stage the same. Git
// rewrites one for as little as a `git status`.
func (p Program) SameIndex(ctx context.Context, gitDir string, a, b []byte) bool {
	var listed [2]string
	return withFiles([][]byte{a, b}, func(_ string, paths []string) (err error) {
		for i, path := range paths {
			if listed[i], err = (Command{Program: p, GitDir: gitDir, Index: path}).Run(ctx, "ls-files", "-z", "--stage", "-v"); err != nil {
				return err
			}
		}
		return nil
	}) == nil && listed[0] == listed[1]
}

// A File is one side of a change.
type File struct {
	Path    string
	Mode    fs.FileMode
	Size    int64
	WriteTo func(io.Writer) error
}

// Diff returns the patch from one list of files to another. They pass through a
// repository of their own, so that no filter or attribute touches their bytes. It
// names contents as target does, which may be zero.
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
		if _, err := importer.Run(ctx, "fast-import", "--quiet"); err != nil {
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

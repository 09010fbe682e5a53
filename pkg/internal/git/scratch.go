package git

import (
	"context"
	"os"
	"path/filepath"
	"strconv"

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
	err := withFiles([][]byte{a, b}, func(_ string, paths []string) (err error) {
		for i, path := range paths {
			git := Command{Program: p, GitDir: gitDir, Index: path}
			listed[i], err = git.Run(ctx, "ls-files", "-z", "--stage", "-v")
			if err != nil {
				return err
			}
		}
		return nil
	})
	return err == nil && listed[0] == listed[1]
}

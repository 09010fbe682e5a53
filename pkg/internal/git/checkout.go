package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Checkout holds the files that a working tree lacks to be a clean checkout of another commit.
type Checkout struct {
	// Dir has the files that differ, and a .git with only a HEAD, an index and one branch.
	Dir string
	// Files and Submodules hold all the paths of the commit, sorted.
	Files, Submodules []string
}

// Checkout fills the empty folder dir with what the working tree of r lacks to be a checkout of
// commit on branch. It only reads r. The files that isUnusable picks are written in any case.
func (p Program) Checkout(
	ctx context.Context, r Repository, dir, branch, commit string, isUnusable func(name string) bool,
) (s Checkout, err error) {
	s.Dir = dir
	refs := map[string]string{head: symbolic + BranchRef(branch), BranchRef(branch): commit}
	for name, value := range refs {
		if err := writeLine(filepath.Join(dir, ".git", name), value); err != nil {
			return s, err
		}
	}
	c := p.In(r.Dir).inWorkTree(ctx, r.Top)
	c.settings = append(c.settings, "core.splitIndex=false", "core.sparseCheckout=false")
	if !c.hasUncheckedEntries(ctx) { // the dates in the index save git from reading every file
		copyIndex(filepath.Join(r.Dir, "index"), filepath.Join(dir, ".git", "index"))
	}
	c.Index = filepath.Join(dir, ".git", "index")
	differing, err := c.filesDifferingFrom(ctx, commit)
	if err != nil {
		return s, err
	}
	index, err := c.index(ctx)
	if err != nil {
		return s, err
	}
	for name, value := range index {
		if strings.HasPrefix(value, submoduleMode) {
			s.Submodules = append(s.Submodules, name)
			continue
		}
		s.Files = append(s.Files, name)
		if isUnusable(name) {
			differing = append(differing, name)
		}
	}
	slices.Sort(s.Files)
	slices.Sort(s.Submodules)
	if len(differing) == 0 {
		return s, nil
	}
	c.settings = append(c.settings, c.withoutSmudge(ctx)...)
	prefix := "--prefix=" + filepath.ToSlash(dir) + "/"
	_, err = c.withStdin(asFields(differing)).Run(ctx, "checkout-index", "--force", prefix, "-z", "--stdin")
	return s, err
}

// filesDifferingFrom reads commit into the index, and returns its files that differ in the working tree.
func (c Command) filesDifferingFrom(ctx context.Context, commit string) ([]string, error) {
	if _, err := c.Run(ctx, "read-tree", "--reset", "--no-recurse-submodules", commit); err != nil {
		return nil, err
	}
	_, _ = c.Run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh") // it fails if any file differs
	listed, err := c.Run(ctx, "diff-files", "--name-only", "-z", "--ignore-submodules=all")
	return fields(listed), err
}

func writeLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(line+"\n"), 0o644) //nolint:gosec // as git writes it, in a private folder
}

// hasUncheckedEntries reports whether the index has entries whose files git does not look at, such
// as those marked assume-unchanged.
func (c Command) hasUncheckedEntries(ctx context.Context) bool {
	listed, err := c.Run(ctx, "ls-files", "-z", "-v")
	return err != nil || slices.ContainsFunc(fields(listed), func(line string) bool { return line[0] != 'H' })
}

// copyIndex copies an index with its date, since git rereads each file that is as new as the index.
// If the copy fails there is no index, and git just reads every file.
func copyIndex(from, to string) {
	info, err := os.Stat(from)
	if err != nil {
		return
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return
	}
	err = os.WriteFile(to, content, 0o600)
	if err == nil {
		err = os.Chtimes(to, time.Time{}, info.ModTime())
	}
	if err != nil {
		_ = os.Remove(to)
	}
}

// withoutSmudge returns the settings that keep filters from running in a checkout.
func (c Command) withoutSmudge(ctx context.Context) (settings []string) {
	for key := range strings.Lines(c.Line(ctx, "config", "--name-only", "--get-regexp", `^filter\..*\.smudge$`)) {
		settings = append(settings, strings.TrimSpace(key)+"=")
	}
	return settings
}

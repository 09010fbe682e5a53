package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// BranchRef returns the full name of a branch.
func BranchRef(name string) string { return "refs/heads/" + name }

// IsBranchName reports whether a branch may have this name.
func (c Command) IsBranchName(ctx context.Context, name string) bool {
	_, err := c.Run(ctx, "check-ref-format", BranchRef(name))
	return err == nil && name != head && !strings.HasPrefix(name, "-")
}

// Resolve returns the commit that a ref names, or "".
func (c Command) Resolve(ctx context.Context, ref string) string {
	return c.Line(ctx, "rev-parse", "-q", "--verify", "--end-of-options", ref+"^{commit}")
}

// Contains reports whether a commit is in the history of a ref.
func (c Command) Contains(ctx context.Context, ref, commit string) bool {
	_, err := c.Run(ctx, "merge-base", "--is-ancestor", "--end-of-options", commit, ref)
	return err == nil
}

// A StandIn is what a working tree lacks to be a clean checkout of another commit.
type StandIn struct {
	// Dir has the files that differ, and a .git with only a HEAD, an index and one branch.
	Dir string
	// Files and Submodules hold all the paths of the commit, sorted.
	Files, Submodules []string
}

// StandIn fills the empty folder dir for a checkout of commit as branch. It only reads r.
// Files for which isUnusable holds are written even if the working tree has them.
func (p Program) StandIn(ctx context.Context, r Repository, dir, branch, commit string, isUnusable func(name string) bool) (s StandIn, err error) {
	s.Dir = dir
	refs := map[string]string{head: symbolic + BranchRef(branch), BranchRef(branch): commit}
	for name, value := range refs {
		if err := writeLine(filepath.Join(dir, ".git", name), value); err != nil {
			return s, err
		}
	}
	c := p.In(r.Dir).inWorkTree(ctx, r.Top)
	c.settings = append(c.settings, "core.splitIndex=false", "core.sparseCheckout=false")
	if !c.hidesEdits(ctx) { // its dates spare git the reading of every file
		copyIndex(filepath.Join(r.Dir, "index"), filepath.Join(dir, ".git", "index"))
	}
	c.Index = filepath.Join(dir, ".git", "index")
	if _, err := c.Run(ctx, "read-tree", "--reset", "--no-recurse-submodules", commit); err != nil {
		return s, err
	}
	_, _ = c.Run(ctx, "update-index", "-q", "--ignore-submodules", "--refresh") // it fails for those that differ
	listed, err := c.Run(ctx, "diff-files", "--name-only", "-z", "--ignore-submodules=all")
	if err != nil {
		return s, err
	}
	index, err := c.index(ctx)
	if err != nil {
		return s, err
	}
	differing := fields(listed)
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
	_, err = c.fed(asFields(differing)).Run(ctx, "checkout-index", "--force", "--prefix="+filepath.ToSlash(dir)+"/", "-z", "--stdin")
	return s, err
}

func writeLine(path, line string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(line+"\n"), 0o644) //nolint:gosec // as git writes it, in a private folder
}

// hidesEdits reports whether the index has entries that git takes on trust.
func (c Command) hidesEdits(ctx context.Context) bool {
	listed, err := c.Run(ctx, "ls-files", "-z", "-v")
	return err != nil || slices.ContainsFunc(fields(listed), func(line string) bool { return line[0] != 'H' })
}

// copyIndex keeps the date, by which git knows which files it must read to be sure. Without a copy git reads them all.
func copyIndex(from, to string) {
	info, err := os.Stat(from)
	if err != nil {
		return
	}
	content, err := os.ReadFile(from)
	if err != nil || os.WriteFile(to, content, 0o600) != nil || os.Chtimes(to, time.Time{}, info.ModTime()) != nil {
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

func asFields(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

// A Draft is a commit to be made.
type Draft struct {
	// Its tree is that of the commit Base, less Removed, plus the Written files, which are in Dir.
	Base             string
	Dir              string
	Removed, Written []string

	Parent, Message string
}

// Commit returns the commit of d, or its Parent if that has the same tree. c.Index must name a file of its own.
func (c Command) Commit(ctx context.Context, d Draft) (string, error) {
	c = c.inWorkTree(ctx, d.Dir)
	c.settings = append(c.settings, "core.splitIndex=false", "core.sparseCheckout=false", "core.safecrlf=false")
	if _, err := c.Run(ctx, "read-tree", d.Base); err != nil {
		return "", err
	}
	if _, err := c.fed(asFields(d.Removed)).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	if err := c.refuseFilters(ctx, d.Written); err != nil {
		return "", err
	}
	if _, err := c.fed(asFields(d.Written)).Run(ctx, "update-index", "--add", "-z", "--stdin"); err != nil {
		return "", err
	}
	tree, err := c.Run(ctx, "write-tree")
	if tree = strings.TrimSpace(tree); err != nil || tree == c.Line(ctx, "rev-parse", d.Parent+"^{tree}") {
		return d.Parent, err
	}
	commit, err := c.withIdentity(ctx).fed(d.Message).Run(ctx, "commit-tree", tree, "-p", d.Parent)
	return strings.TrimSpace(commit), err
}

// refuseFilters keeps a file from being committed as it is, where git would first store it elsewhere or encrypt it.
func (c Command) refuseFilters(ctx context.Context, names []string) error {
	listed, err := c.fed(asFields(names)).Run(ctx, "check-attr", "-z", "--stdin", "filter")
	for row := range slices.Chunk(fields(listed), 3) {
		if value := row[len(row)-1]; value != "unspecified" && value != "unset" {
			err = errors.Join(err, fmt.Errorf("%s needs git's filter %q, which is never run here", row[0], value))
		}
	}
	return err
}

// withIdentity returns c with the user's name and address, or ours if git knows none.
func (c Command) withIdentity(ctx context.Context) Command {
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "GIT_AUTHOR_") || strings.HasPrefix(variable, "GIT_COMMITTER_") {
			c.variables = append(c.variables, variable)
		}
	}
	if c.Line(ctx, "var", "GIT_AUTHOR_IDENT") == "" || c.Line(ctx, "var", "GIT_COMMITTER_IDENT") == "" {
		c.settings = append(c.settings, "user.name=agentctl", "user.email=agentctl@localhost")
	}
	return c
}

// Staging returns the updates that take an index from one commit to another.
func (c Command) Staging(ctx context.Context, from, to string) ([]Update, error) {
	listed, err := c.Run(ctx, "diff-tree", "-z", "-r", "--no-renames", from, to)
	return parseDiff(listed), err
}

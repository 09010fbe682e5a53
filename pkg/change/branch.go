package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/x/option"
)

// ErrBranch is in the error of a change that cannot be made on the branch of its Options.
var ErrBranch = errors.New("cannot work on the branch")

// A branch is the git branch that a change goes to, instead of the workspace's files. All copies
// then show a clean checkout of the commit Base, so the checks see exactly that commit plus the
// change.
type branch struct {
	history.Branch
	commit string // the one that was delivered

	// spare holds the files that the workspace lacks to be such a checkout.
	spare       string
	removeSpare func() error
}

// openBranch settles which commit the change starts from.
func (c *Change) openBranch(ctx context.Context) error {
	name := c.options.Branch
	if name == "" {
		return nil
	}
	start, err := c.findStart(ctx, name)
	if err != nil {
		return fmt.Errorf("%w %.100q: %w", ErrBranch, name, err)
	}
	b := &branch{Branch: start}
	if b.spare, b.removeSpare, err = tempdir.Make(); err != nil {
		return cannotCopy(err)
	}
	c.branch = b
	return nil
}

func (c *Change) findStart(ctx context.Context, name string) (start history.Branch, err error) {
	if c.options.Live {
		return start, fmt.Errorf("that needs a private copy; drop %s and %s", option.Apply.With("live"), option.NoCheckpoint)
	}
	repository, found := git.At(c.top)
	if !found || c.state.git == "" {
		return start, errors.New("that needs git, and a workspace in a repository")
	}
	command := c.state.git.In(repository.Dir)
	ref := git.BranchRef(name)
	switch {
	case !command.IsBranchName(ctx, name):
		return start, errors.New("git takes no such name; choose another")
	case command.Line(ctx, "config", "extensions.refStorage") == "reftable":
		return start, errors.New("the repository keeps its refs in a reftable, and only files are supported")
	case slices.Contains(repository.OthersBranches(), ref):
		return start, errors.New("another worktree has it checked out; run there")
	case git.Rebasing(repository.Dir) == ref:
		return start, errors.New("it is being rebased; finish or abort that first")
	}
	if tip := command.Resolve(ctx, ref); tip != "" {
		return history.Branch{Name: name, Base: tip, Existed: true}, nil
	}
	branches := command.Line(ctx, "for-each-ref", "--format=%(refname)", "refs/heads")
	for other := range strings.FieldsFuncSeq(branches, func(r rune) bool { return r == '\n' }) { // a name may hold a Unicode space
		if fsutil.Within(ref, other) || fsutil.Within(other, ref) {
			return start, fmt.Errorf("git cannot have it beside %s; choose another name", other)
		}
	}
	start = history.Branch{Name: name, Base: command.Resolve(ctx, "HEAD")}
	if start.Base == "" {
		return start, errors.New("the repository has no commit to start from; make one")
	}
	return start, nil
}

func (b *branch) close() error {
	if b == nil || b.removeSpare == nil {
		return nil
	}
	return b.removeSpare()
}

// stored returns what a kept change must remember of b, which may be nil.
func (b *branch) stored() *history.Branch {
	if b == nil {
		return nil
	}
	return &b.Branch
}

// listNow lists what a copy that is made now must hold.
func (c *Change) listNow(ctx context.Context) (*mirror.Source, error) {
	source, err := c.state.originAt(c.top).Relist(ctx, c.lastSource)
	if err != nil {
		return nil, err
	}
	c.lastSource = source
	if c.branch == nil {
		return source, nil
	}
	spare, err := os.MkdirTemp(c.branch.spare, "")
	if err != nil {
		return nil, err
	}
	repository, _ := git.At(c.top)
	return source, source.Switch(ctx, repository, spare, c.branch.Name, c.branch.Base, operationFiles)
}

// restrictToBranch takes the ignored files out of found, since no commit can hold them, and notes
// as faults whatever else cannot go to a branch. Installed dependencies stay in for the checks, as
// whoever checks the branch out will install them too.
func (c *Change) restrictToBranch(found *scan) {
	b := c.branch
	if b == nil {
		return
	}
	found.Files = slices.DeleteFunc(found.Files, func(change tree.Change) bool {
		switch change.Class() {
		case tree.Bulk:
			folder, _ := dependencyFolder(change.Path)
			found.left[folder] = true
		case tree.Ignored:
			found.left[change.Path] = true
			return true
		}
		return false
	})
	found.dropEmptyFolders()
	if !b.canTake(found.Contents) {
		found.faults = append(found.faults, b.fault())
	}
	for _, version := range found.versions {
		if !version.Deleted && c.wasIgnored(version.Path) && c.site.original(version.Path).Exists() {
			const why = " is the user's, and git ignores it; take it out of the commits and the index"
			found.faults = append(found.faults, c.inWorkspace(version.Path)+why)
		}
	}
}

// dropEmptyFolders leaves behind the new folders without a file, which no commit can hold.
func (s *scan) dropEmptyFolders() {
	written := slices.DeleteFunc(slices.Clone(s.Files), func(change tree.Change) bool { return !change.New.IsFile() })
	holdsFiles := foldersAbove(written)
	dropped := map[string]bool{}
	var files []tree.Change
	for _, change := range s.Files {
		isNewFolder := change.New.Mode.IsDir() && !change.Old.Mode.IsDir()
		if isNewFolder && change.Class() == tree.Plain && !holdsFiles[change.Path] {
			if !hasSelfOrParent(dropped, change.Path) {
				s.left[change.Path] = !isInCache(change.Path)
			}
			dropped[change.Path] = true
			change.New = tree.Entry{}
		}
		if change.Old.Exists() || change.New.Exists() {
			files = append(files, change)
		}
	}
	s.Files = files
}

func (b *branch) fault() string {
	return "only commits on the branch " + b.Name + " can be delivered; " +
		"be on it, and leave no other branch, tag, stash, merge or repository changed"
}

// canTake reports whether contents do nothing to git but commit on b, stage and fetch.
func (b *branch) canTake(contents history.Contents) bool {
	isElsewhere := func(u git.Update) bool {
		isFetched := strings.HasPrefix(string(u.Name), "refs/remotes/")
		return !isFetched && (string(u.Name) != git.BranchRef(b.Name) || u.New == "")
	}
	for _, r := range contents.Repositories {
		if r.Top != "." || len(r.Operation)+len(r.Stashed)+len(r.Dropped) > 0 || slices.ContainsFunc(r.Refs, isElsewhere) {
			return false
		}
	}
	return !slices.ContainsFunc(contents.Files, tree.Change.InGit)
}

// Branch returns the name of the branch that the change goes to, or "".
func (c *Change) Branch() string {
	if c.branch == nil {
		return ""
	}
	return c.branch.Name
}

// Describe gives the message for the commit of what the work leaves uncommitted on a Branch.
func (c *Change) Describe(message string) {
	if c.branch != nil {
		c.branch.Message = strings.TrimSpace(strings.ReplaceAll(c.secrets().Mask(message), "\x00", ""))
	}
}

// Commit returns the commit that Deliver has moved the Branch to, or "".
func (c *Change) Commit() string {
	if c.branch == nil {
		return ""
	}
	return c.branch.commit
}

// IsOnBranch reports whether commit is in the history of branch, in the repository around dir. It
// also looks in HEAD, since the branch may have been merged and deleted.
func IsOnBranch(ctx context.Context, dir, branch, commit string) bool {
	dir, _ = filepath.Abs(dir)
	repository, found := git.Around(dir)
	command := git.Find(dir).In(repository.Dir)
	return found && (command.Contains(ctx, git.BranchRef(branch), commit) || command.Contains(ctx, "HEAD", commit))
}

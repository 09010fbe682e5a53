package change

import (
	"context"
	"crypto/rand"
	"errors"
	"path"
	"path/filepath"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// Options say how a change is made and judged.
type Options struct {
	// ID is the id by which [Open] and [Undo] find the change. If it is empty, one is made up.
	ID string
	// Live edits the workspace in place, as does a workspace with NoCheckpoint. The
	// checks then give a verdict, but nothing is held back.
	Live bool
	// Mounted says that all work goes through the Root of the copy, or through a
	// sandbox with namespaces. The copy is then seen at the workspace's own path, and
	// its large ignored folders cost nothing.
	Mounted bool
	// Branch, if set, gets the change as commits. The work starts from its tip, or else from
	// HEAD, without uncommitted files. The workspace follows only if it has that branch checked out.
	Branch string

	Checks []Check
	// Prove demands a test that fails without the change.
	Prove bool
	// Baseline, if set, is that of another change to the same files, and spares a run of the checks.
	Baseline *Baseline

	// OnCheck, if set, is told the outcome of each run of a check.
	OnCheck func(Verdict)
}

// A Change is one piece of work on a workspace. It is not safe for concurrent use.
type Change struct {
	options Options
	origin  *workspace.Workspace
	state   *state // nil under NoCheckpoint, if the history cannot be opened
	store   *tree.Store
	// top is the folder that its paths lead from, and prefix the workspace as seen from there.
	top, prefix string
	end         func() // marks the change as no longer under way

	branch    *branch                // nil without Options.Branch
	source    *mirror.Source         // the workspace as it was; nil if Live
	isIgnored func(name string) bool // by the rules of source
	site      site                   // where the work is done; nil until Checkout
	work      *workspace.Workspace   // the view of site

	// The last listing and the last copy make the next ones quicker.
	lastSource *mirror.Source
	lastCopy   *mirror.Copy

	isKept    bool       // see IsKept
	rollbacks []Rollback // see Rollbacks
	// uncommitted holds paths from the top of the repository. It is nil until Uncommitted is called.
	uncommitted map[string]bool

	found *scan // by the last Scan
	// delivered is what Deliver did to the workspace's repositories.
	delivered []history.Repository
	// byChecks holds the files that only checks have changed, as they left them.
	byChecks tree.Entries
	// addedByChecks holds the new files that checks made beside those. They stay behind, though a
	// generator's other output may need them.
	addedByChecks []string
	checking      checkState
	// published holds the files whose patches Export has given to the Public.
	published map[PortableFile]bool
}

// A site is the folder where the work on a change is done: a privateCopy, or the workspace itself
// (inPlace).
type site interface {
	// scan reads the change. Ignored paths are part of it if they are at or below one of kept.
	scan(ctx context.Context, kept []string) (*scan, error)
	// original returns the state that a path had before the change.
	original(name string) tree.Entry
	originals(yield func(string, tree.Entry) bool)
	// rules returns what git ignored before the change.
	rules() tree.Rules
	close() error
}

// Begin starts a change to w. Call Checkout to work on it, and Close at the end.
func Begin(ctx context.Context, w *workspace.Workspace, options Options) (*Change, error) {
	if w.Dir() == "" {
		return nil, workspace.ErrNoFolder
	}
	if err := checkGit(ctx, w); err != nil {
		return nil, err
	}
	if options.ID == "" {
		options.ID = newID("change_")
	}
	options.Live = options.Live || w.Options().NoCheckpoint
	c := &Change{options: options, origin: w, top: w.Dir(), prefix: ".", end: func() {}, byChecks: tree.Entries{}}
	c.checking.baseline = options.Baseline
	if err := c.begin(ctx); err != nil {
		c.Close()
		return nil, c.cannotBegin(ctx, err)
	}
	if err := c.openBranch(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// begin opens the history, and notes there that the change is under way.
func (c *Change) begin(ctx context.Context) error {
	s, err := stateOf(ctx, c.origin)
	if err != nil {
		if c.origin.Options().NoCheckpoint { // it needs no history
			return nil
		}
		return err
	}
	c.state = s
	c.store = s.Store
	if c.rollbacks, err = s.recover(ctx); err != nil {
		return err
	}
	end, err := s.begin(c.ID())
	if err != nil {
		return err
	}
	c.end = end
	if !c.options.Live {
		c.setTop(s.top(ctx))
	}
	return nil
}

func (c *Change) setTop(top string) {
	c.top = top
	c.prefix, _ = fsutil.Below(top, c.origin.Dir())
}

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:12]) }

// ID returns the id by which [Open] and [Undo] find the change.
func (c *Change) ID() string { return c.options.ID }

// IsLive reports whether the change is made in the workspace itself.
func (c *Change) IsLive() bool { return c.options.Live }

// Checkout returns the workspace to work in, which is valid until Close.
func (c *Change) Checkout(ctx context.Context) (*workspace.Workspace, error) {
	if c.work != nil {
		return c.work, nil
	}
	open := c.openCopy
	if c.options.Live {
		open = c.openInPlace
	}
	view, err := open(ctx)
	if err != nil {
		return nil, c.cannotBegin(ctx, err)
	}
	c.work, err = c.origin.OpenView(view)
	if err != nil {
		return nil, c.cannotBegin(ctx, err)
	}
	return c.work, nil
}

// Close stops everything that runs for the change. Work that was neither delivered nor kept is
// discarded.
func (c *Change) Close() (err error) {
	if c.work != nil {
		err = c.work.Close()
	}
	if c.site != nil {
		err = errors.Join(err, c.site.close())
	}
	err = errors.Join(err, c.branch.close())
	c.end()
	c.work = nil
	c.site = nil
	c.end = func() {}
	return err
}

// inWorkspace returns a path of the change as seen from the workspace. It may lead out of that.
func (c *Change) inWorkspace(name string) string {
	if c.prefix == "." {
		return name
	}
	relative, _ := filepath.Rel(c.prefix, name)
	return filepath.ToSlash(relative)
}

// fromTop turns a path in the workspace into a path of the change. It is the reverse of
// inWorkspace.
func (c *Change) fromTop(name string) string { return path.Join(c.prefix, name) }

func (c *Change) newRecord(contents history.Contents) *history.Record {
	record := c.state.newRecord(c.ID())
	record.Contents = contents
	if c.prefix != "." {
		record.Top = git.Name(c.top)
	}
	return record
}

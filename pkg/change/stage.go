package change

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

// A Stage is one run of the checks. The stages differ only in how much of the change is in place.
type Stage string

// The stages, with the change that each is given.
const (
	Before        Stage = "before"         // none
	After         Stage = "after"          // all of it
	OriginalTests Stage = "original_tests" // all but the files that the check depends on
	OldCode       Stage = "old_code"       // only its tests
)

// A Verdict is the outcome of one check at one stage.
type Verdict struct {
	Check Check
	Stage Stage
	Outcome
}

// A stageDir is the folder where the checks of one stage run.
type stageDir struct {
	workspace *workspace.Workspace
	// The rest is zero if the checks run in the workspace itself.
	copy   *privateCopy
	source *mirror.Source
	plan   history.Contents // what was written to the copy
}

func (b *stageDir) close() {
	b.workspace.Close()
	if b.copy != nil {
		b.copy.close()
	}
}

// openStage returns a folder with the workspace plus the change, less the files that omit picks.
// The checks of a live change run in the workspace itself, unless omit is set.
func (c *Change) openStage(ctx context.Context, stage Stage, omit func(tree.Change) bool) (*stageDir, error) {
	contents := c.contents()
	if stage == Before {
		contents = history.Contents{}
	}
	if c.options.Live && omit == nil {
		view, err := c.origin.OpenView(workspace.View{ForChecks: true, Secrets: c.origin.Secrets()})
		return &stageDir{workspace: view}, err
	}
	if c.options.Live {
		return c.openCopyWithout(ctx, omit)
	}
	if omit != nil {
		contents.Files = slices.DeleteFunc(slices.Clone(contents.Files), omit)
	}
	if stage == OldCode {
		contents.Repositories = nil
	}

	release, err := c.state.turn(ctx, workspace.Read)
	if err != nil {
		return nil, err
	}
	defer release()
	list := c.listNow
	if stage == Before && c.checking.baseline == nil { // the work is to start from the same files
		list = c.listSource
	}
	source, err := list(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := c.plan(ctx, contents)
	if err != nil {
		return nil, err
	}
	return c.openCopyWith(ctx, source, plan)
}

// openCopyWithout copies the workspace of a live change, and takes back there the files that omit picks.
func (c *Change) openCopyWithout(ctx context.Context, omit func(tree.Change) bool) (*stageDir, error) {
	s, err := stateOf(ctx, c.origin)
	if err != nil {
		return nil, cannotCopy(err)
	}
	top := s.top(ctx)
	prefix, _ := fsutil.Below(top, c.origin.Dir())
	var back []tree.Change
	for _, change := range c.contents().Files {
		if !omit(change) {
			continue
		}
		step := tree.Change{Path: path.Join(prefix, change.Path), Old: change.New, New: change.Old}
		if step.New.IsFile() {
			content, err := c.store.Read(change.Old)
			if err != nil {
				return nil, errNotKept(change.Path)
			}
			if err := s.Put(&step.New, content); err != nil {
				return nil, err
			}
		}
		back = append(back, step)
	}
	source, err := s.originAt(top).List(ctx)
	if err != nil {
		return nil, err
	}
	c.state = s
	return c.openCopyWith(ctx, source, history.Contents{Files: back})
}

func (c *Change) openCopyWith(ctx context.Context, source *mirror.Source, plan history.Contents) (*stageDir, error) {
	needsFullCopy := func(check Check) bool { return check.Mounted == nil || !check.Mounted(c.origin) }
	isMounted := !slices.ContainsFunc(c.options.Checks, needsFullCopy)
	p, err := c.newCopy(ctx, source, isMounted)
	if err != nil {
		return nil, err
	}
	b := &stageDir{copy: p, source: source, plan: plan}
	view := p.view()
	view.ForChecks = true
	view.Secrets = c.secrets()
	view.Secrets.LearnFrom(c.origin.Secrets()) // the user may have written a .env that the model's copy lacks
	err = c.writeToCopy(ctx, p, plan)
	if err == nil {
		b.workspace, err = c.origin.OpenView(view)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return b, nil
}

func (c *Change) writeToCopy(ctx context.Context, p *privateCopy, plan history.Contents) error {
	if err := p.PointAllAtCopy(); err != nil {
		return cannotCopy(err)
	}
	err := p.Write(plan.Files)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return cannotCopy(err)
	}
	if err != nil {
		return fmt.Errorf("%w, and the two do not fit: %w", ErrConflict, err)
	}
	for _, r := range plan.Repositories {
		original, _ := git.At(filepath.Join(p.Top, string(r.Top)))
		dir := p.gitDirOf(path.Join(string(r.Top), ".git"))
		copied := git.Repository{Top: filepath.Join(p.Dir, string(r.Top)), Dir: filepath.Join(p.Dir, dir)}
		command := c.state.git.In(copied.Dir)
		command.Objects = p.Objects(dir + "/objects")
		command.Alternates = []string{filepath.Join(original.Common, "objects")}
		if err := c.state.apply(ctx, command, copied, p.Objects(path.Join(dir, lfsObjects)), r); err != nil {
			return err
		}
	}
	return nil
}

// run runs one check in b, and masks and cuts its output.
func (c *Change) run(ctx context.Context, b *stageDir, check *studiedCheck, answer string) (Outcome, error) {
	outcome, err := check.Run(workspace.NewContext(ctx, b.workspace), b.workspace, answer)
	if ctx.Err() != nil {
		return Outcome{}, ctx.Err()
	}
	if b.copy != nil { // the model knows no such folder
		outcome.Detail = strings.ReplaceAll(outcome.Detail, b.workspace.Dir()+string(filepath.Separator), "")
	}
	outcome.Detail = clip.String(b.workspace.Secrets().Mask(outcome.Detail))
	return outcome, err
}

func (c *Change) report(check *studiedCheck, stage Stage, outcome Outcome) {
	if c.options.OnCheck != nil {
		c.options.OnCheck(Verdict{check.Check, stage, outcome})
	}
}

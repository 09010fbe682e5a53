package change

import (
	"context"
	"path/filepath"

	"agentctl/pkg/internal/git"
)

func (c *Change) refMarks() Trace {
	return c.gitMarks(markRef, func(change git.Change) []git.Update { return change.Refs })
}

func (c *Change) indexMarks() Trace {
	return c.gitMarks(markIndex, func(change git.Change) []git.Update { return change.Index })
}

func (c *Change) gitMarks(kind MarkKind, updatesOf func(git.Change) []git.Update) (trace Trace) {
	repositories := c.delivered // where commits that were replayed have their new ids
	if c.options.Live {
		repositories = c.contents().Repositories
	}
	for _, r := range repositories {
		for _, u := range updatesOf(r.Change) {
			if len(trace) == maxTraceFiles {
				return trace
			}
			trace = append(trace, Mark{Path: c.inWorkspace(string(r.Top)), Kind: kind, Name: string(u.Name), Old: u.Old, New: u.New})
		}
	}
	return trace
}

// showsInRepository also holds for a ref that has gained commits since.
func (m Mark) showsInRepository(ctx context.Context, dir string) bool {
	dir, _ = filepath.Abs(dir)
	dir, _ = filepath.EvalSymlinks(dir) // Path may lead up from it
	repository, found := git.At(filepath.Join(dir, filepath.FromSlash(m.Path)))
	if dir == "" || !found {
		return false
	}
	command := git.Find(dir).In(repository.Dir)
	now, err := command.State(ctx)
	if err != nil {
		return false
	}
	if m.Kind == markIndex {
		return now.Index[m.Name] == m.New
	}
	if now.Refs[m.Name] == m.New {
		return true
	}
	if !command.Contains(ctx, m.Name, m.New) {
		return false
	}
	wasRewound := command.Contains(ctx, m.Old, m.New)
	return !wasRewound || !command.Contains(ctx, m.Name, m.Old)
}

package git

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"
)

// Pack writes a pack of the objects that change needs, less those that a repository in the state
// before has. It adds the objects in extra that exist.
func (c Command) Pack(ctx context.Context, w io.Writer, before State, change Change, extra []string) error {
	wanted := change.objects()
	if len(extra) > 0 {
		wanted = append(wanted, c.existing(ctx, extra)...)
	}
	for _, object := range before.objects() {
		wanted = append(wanted, "^"+object)
	}
	c = c.withStdin(asLines(wanted))
	c.stdout = w
	_, err := c.Run(ctx, "pack-objects", "--quiet", "--revs", "--stdout")
	return err
}

// objects returns the objects that the new values of c name.
func (c Change) objects() (all []string) {
	for _, u := range c.Refs {
		if u.New != "" && !strings.HasPrefix(u.New, symbolic) {
			all = append(all, u.New)
		}
	}
	for _, u := range c.Index {
		for _, e := range entriesOf(u.New) {
			if e.mode != submoduleMode && !strings.HasSuffix(u.New, intentToAdd) {
				all = append(all, e.object)
			}
		}
	}
	for _, stash := range c.Stashed {
		all = append(all, stash.Commit)
	}
	return all
}

func (c Command) existing(ctx context.Context, objects []string) (found []string) {
	listed := c.withStdin(asLines(objects)).Line(ctx, "cat-file", "--batch-check=%(objectname)")
	for line := range strings.Lines(listed) {
		if words := strings.Fields(line); len(words) == 1 {
			found = append(found, words[0])
		}
	}
	return found
}

// Unpack adds the objects in a pack of size bytes. Git names each by its content, so none can be
// forged.
func (c Command) Unpack(ctx context.Context, pack io.Reader, size int64) (err error) {
	const maxLoose = 1 << 20
	c.stdin = pack
	if size > maxLoose {
		_, err = c.Run(ctx, "index-pack", "--stdin")
	} else {
		_, err = c.Run(ctx, "unpack-objects", "-q")
	}
	return err
}

// Apply makes change in the repository whose working tree is at top. It does not touch the files
// there. A ref moves only from its Old value. After an error, part of the change may have been
// made.
func (c Command) Apply(ctx context.Context, top string, change Change) error {
	if err := c.CheckObjects(ctx, change); err != nil {
		return err
	}
	if err := c.updateRefs(ctx, change.Refs); err != nil {
		return err
	}
	if err := c.updateIndex(ctx, top, change.Index); err != nil {
		return err
	}
	if err := c.dropStashes(ctx, change.Dropped); err != nil {
		return err
	}
	return c.addStashes(ctx, change.Stashed)
}

// CheckObjects returns an error if the repository lacks an object that change names, or one in its history.
func (c Command) CheckObjects(ctx context.Context, change Change) error {
	objects := change.objects()
	if len(objects) == 0 {
		return nil
	}
	_, err := c.withStdin(asLines(objects)).Run(ctx, "rev-list", "--quiet", "--objects", "--stdin", "--not", "--all")
	return err
}

// write runs a command that takes one of git's locks. It retries for a while, since an editor may
// hold the lock.
func (c Command) write(ctx context.Context, stdin string, args ...string) error {
	const tries, pause = 40, 50 * time.Millisecond
	for try := 1; ; try++ {
		_, err := c.withStdin(stdin).Run(ctx, args...)
		if err == nil || try == tries || !strings.Contains(err.Error(), ".lock") {
			return err
		}
		time.Sleep(pause)
	}
}

const reflogMessage = "agentctl"

func (c Command) updateRefs(ctx context.Context, updates []Update) error {
	var deletions, others strings.Builder
	var moveHead []string
	for _, u := range updates {
		branch, isSymbolic := strings.CutPrefix(u.New, symbolic)
		switch {
		case isSymbolic:
			moveHead = []string{"symbolic-ref", "-m", reflogMessage, head, branch}
		case u.Name == head:
			moveHead = []string{"update-ref", "--no-deref", "-m", reflogMessage, head, u.New}
		case u.New == "":
			fmt.Fprintf(&deletions, "delete %s %s\n", u.Name, u.Old)
		case u.Old == "":
			fmt.Fprintf(&others, "create %s %s\n", u.Name, u.New)
		default:
			fmt.Fprintf(&others, "update %s %s %s\n", u.Name, u.New, u.Old)
		}
	}
	from, to := renameIn(updates)
	reflog := c.readReflog(ctx, from)
	// One transaction cannot delete fix and create fix/one.
	if err := c.transact(ctx, deletions.String()); err != nil {
		return err
	}
	if err := c.writeReflog(ctx, to, reflog); err != nil {
		return err
	}
	if err := c.transact(ctx, others.String()); err != nil {
		return err
	}
	if moveHead == nil {
		return nil
	}
	return c.write(ctx, "", moveHead...)
}

func (c Command) transact(ctx context.Context, commands string) error {
	if commands == "" {
		return nil
	}
	return c.write(ctx, commands, "update-ref", "-m", reflogMessage, "--stdin")
}

// indexInfo returns the input of `update-index --index-info` that makes updates.
func indexInfo(updates []Update) string {
	var removals, entries strings.Builder
	for _, u := range updates {
		if old := entriesOf(u.Old); len(old) > 0 {
			fmt.Fprintf(&removals, "0 %s\t%s\x00", old[0].object, u.Name)
		}
		for _, e := range entriesOf(u.New) {
			if !strings.HasSuffix(u.New, intentToAdd) {
				fmt.Fprintf(&entries, "%s %s %s\t%s\x00", e.mode, e.object, e.stage, u.Name)
			}
		}
	}
	return removals.String() + entries.String()
}

func (c Command) updateIndex(ctx context.Context, top string, updates []Update) error {
	if len(updates) == 0 {
		return nil
	}
	c = c.inWorkTree(ctx, top)
	c.variables = append(c.variables, "GIT_LITERAL_PATHSPECS=1")
	if err := c.write(ctx, indexInfo(updates), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if paths := flagged(updates, skipWorktree); paths != "" {
		if err := c.write(ctx, paths, "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
			return err
		}
	}
	// These two fail only for a file that is gone or differs, which git then shows as such.
	if paths := flagged(updates, intentToAdd); paths != "" {
		_ = c.write(ctx, paths, "add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	_, _ = c.Run(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
	return nil
}

// flagged returns the paths whose new entry has a flag, each ending in NUL.
func flagged(updates []Update, flag string) string {
	var paths strings.Builder
	for _, u := range updates {
		if strings.HasSuffix(u.New, flag) {
			paths.WriteString(string(u.Name) + "\x00")
		}
	}
	return paths.String()
}

package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/tempdir"
)

// Rebase returns change as it applies to a repository that has moved on to the state now. Linear
// commits are replayed, and staged files are merged. Conflicts names what does not fit. Rebase may
// write objects.
func (c Command) Rebase(ctx context.Context, change Change, now State) (rebased Change, conflicts []string) {
	if change.leavesCheckout(now) {
		return Change{}, []string{change.describeHead()}
	}
	rebased, clashing := change.Remaining(now)
	var unmerged Change
	for _, u := range clashing.Refs {
		if strings.HasPrefix(string(u.Name), "refs/remotes/") { // somebody else has fetched too
			continue
		}
		tip := now.Refs[string(u.Name)]
		replayed, err := c.replay(ctx, u, tip)
		if err != nil {
			unmerged.Refs = append(unmerged.Refs, u)
			continue
		}
		if c.Contains(ctx, tip, u.New) && c.haveSameTree(ctx, tip, replayed) { // they arrived before, and were not reverted
			continue
		}
		rebased.Refs = append(rebased.Refs, Update{u.Name, tip, replayed})
		unmerged.Refs = append(unmerged.Refs, c.tagsOn(ctx, u, change)...)
	}
	for _, u := range clashing.Index {
		staged := now.Index[string(u.Name)]
		merged, err := c.mergeEntries(ctx, u, staged)
		if err != nil {
			unmerged.Index = append(unmerged.Index, u)
			continue
		}
		rebased.Index = append(rebased.Index, Update{u.Name, staged, merged})
	}
	return rebased, unmerged.Names()
}

// leavesCheckout reports whether c was made on another checkout than that of now, so that its files
// and index do not belong there.
func (c Change) leavesCheckout(now State) bool {
	updates := func(name string) bool {
		return slices.ContainsFunc(c.Refs, func(u Update) bool { return string(u.Name) == name })
	}
	if updates(head) {
		return now.Refs[head] != c.Head || now.Commit() != c.Commit
	}
	return updates(strings.TrimPrefix(c.Head, symbolic)) && now.Refs[head] != c.Head
}

// describeHead names HEAD for a message, with the branch that it was on before c.
func (c Change) describeHead() string {
	if branch, onBranch := strings.CutPrefix(c.Head, symbolic+"refs/heads/"); onBranch {
		return head + " (made on " + branch + ")"
	}
	return head
}

func (c Command) haveSameTree(ctx context.Context, commit, other string) bool {
	_, err := c.Run(ctx, "diff-tree", "--quiet", commit, other)
	return err == nil
}

// tagsOn returns the tags of change that name one of the commits which branch adds, or a later one.
// A replay would leave them on commits that the branch does not have.
func (c Command) tagsOn(ctx context.Context, branch Update, change Change) (tags []Update) {
	for _, u := range change.Refs {
		if !strings.HasPrefix(string(u.Name), "refs/tags/") || u.New == "" {
			continue
		}
		shared := c.Line(ctx, "merge-base", u.New, branch.New)
		if shared != "" && !c.Contains(ctx, branch.Old, shared) {
			tags = append(tags, u)
		}
	}
	return tags
}

var errNoMerge = errors.New("the two cannot be merged")

// replay cherry-picks the commits that u adds to a branch onto tip, and returns the last new
// commit.
func (c Command) replay(ctx context.Context, u Update, tip string) (string, error) {
	isMove := u.Old != "" && u.New != ""
	if !isMove || tip == "" || !strings.HasPrefix(string(u.Name), "refs/heads/") {
		return "", errNoMerge
	}
	dir, remove, err := tempdir.Make()
	if err != nil {
		return "", err
	}
	defer remove() //nolint:errcheck // a later run removes it
	c.Index = filepath.Join(dir, "index")
	if _, err := c.Run(ctx, "read-tree", tip); err != nil {
		return "", err
	}
	last := u.Old
	for line := range strings.Lines(c.Line(ctx, "rev-list", "--reverse", "--parents", u.New, "^"+u.Old)) {
		commits := strings.Fields(line)
		if len(commits) != 2 || commits[1] != last { // a merge, or history that was rewritten
			return "", errNoMerge
		}
		if tip, err = c.pick(ctx, last, commits[0], tip); err != nil {
			return "", err
		}
		last = commits[0]
	}
	if last != u.New {
		return "", errNoMerge
	}
	return tip, nil
}

// pick cherry-picks commit onto tip. The index must hold the tree of tip.
func (c Command) pick(ctx context.Context, parent, commit, tip string) (string, error) {
	listed, err := c.Run(ctx, "diff-tree", "-z", "-r", "--no-renames", parent, commit)
	if err != nil {
		return "", err
	}
	index, err := c.index(ctx)
	if err != nil {
		return "", err
	}
	left, clashing := splitUpdates(parseDiff(listed), index)
	for _, u := range clashing {
		merged, err := c.mergeEntries(ctx, u, index[string(u.Name)])
		if err != nil {
			return "", err
		}
		left = append(left, Update{u.Name, index[string(u.Name)], merged})
	}
	if _, err := c.withStdin(indexInfo(left)).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	tree, err := c.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	original, err := c.Run(ctx, "cat-file", "commit", commit)
	if err != nil {
		return "", err
	}
	return c.writeObject(ctx, "commit", withParent(original, strings.TrimSpace(tree), tip))
}

// withParent returns the text of a commit with another tree and parent, and without its signature.
func withParent(commit, tree, parent string) string {
	headers, message, _ := strings.Cut(commit, "\n\n")
	var text strings.Builder
	fmt.Fprintf(&text, "tree %s\nparent %s\n", tree, parent)
	for header := range strings.Lines(headers + "\n") {
		if name, _, _ := strings.Cut(header, " "); name == "author" || name == "committer" || name == "encoding" {
			text.WriteString(header)
		}
	}
	return text.String() + "\n" + message
}

// mergeEntries merges an update of one staged file with theirs, another value of it, and returns
// the merged value.
func (c Command) mergeEntries(ctx context.Context, u Update, theirs string) (string, error) {
	var sides []entry
	var texts [][]byte
	for _, value := range []string{u.New, u.Old, theirs} {
		entries := entriesOf(value)
		if len(entries) != 1 || entries[0].stage != "0" || !strings.HasPrefix(entries[0].mode, "100") {
			return "", errNoMerge
		}
		text, err := c.Run(ctx, "cat-file", "blob", entries[0].object)
		if err != nil {
			return "", err
		}
		sides = append(sides, entries[0])
		texts = append(texts, []byte(text))
	}
	merged, err := c.Merge(ctx, texts[0], texts[1], texts[2])
	if err != nil {
		return "", err
	}
	mode := sides[0].mode
	if mode == sides[1].mode {
		mode = sides[2].mode
	}
	object, err := c.writeObject(ctx, "blob", string(merged))
	return mode + " " + object + " 0", err
}

func (c Command) writeObject(ctx context.Context, kind, content string) (string, error) {
	name, err := c.withStdin(content).Run(ctx, "hash-object", "-w", "--stdin", "--no-filters", "-t", kind)
	return strings.TrimSpace(name), err
}

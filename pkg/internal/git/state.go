package git

import (
	"context"
	"strings"
)

const (
	head     = "HEAD"
	stashRef = "refs/stash"
	symbolic = "ref: "
)

// A State is what a repository has checked out, staged and named.
type State struct {
	// Refs maps a name to an object. HEAD may instead be "ref: BRANCH".
	Refs map[string]string
	// Index maps a path to its entries, "MODE OBJECT STAGE [FLAG]" with commas between them.
	Index   map[string]string
	Stashes []Stash // the oldest first
}

// The flags of an entry in State.Index.
const (
	skipWorktree = " skip-worktree"
	intentToAdd  = " intent-to-add"
)

// Commit returns the commit that is checked out, or "".
func (s State) Commit() string {
	if branch, onBranch := strings.CutPrefix(s.Refs[head], symbolic); onBranch {
		return s.Refs[branch]
	}
	return s.Refs[head]
}

// objects returns the objects that the refs and stashes name.
func (s State) objects() (all []string) {
	for _, value := range s.Refs {
		if !strings.HasPrefix(value, symbolic) {
			all = append(all, value)
		}
	}
	for _, stash := range s.Stashes {
		all = append(all, stash.Commit)
	}
	return all
}

// State reads the state of the repository.
func (c Command) State(ctx context.Context) (State, error) {
	var s State
	listed, err := c.Run(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(symref)")
	if err != nil {
		return s, err
	}
	s.Refs = parseRefs(listed)
	if s.Refs[stashRef] != "" {
		delete(s.Refs, stashRef)
		s.Stashes = c.stashes(ctx)
	}
	if branch := c.Line(ctx, "symbolic-ref", "-q", head); branch != "" {
		s.Refs[head] = symbolic + branch
	} else {
		s.Refs[head] = c.Line(ctx, "rev-parse", "-q", "--verify", head)
	}
	s.Index, err = c.index(ctx)
	return s, err
}

// index returns the entries of the index by their paths: all, or those that pathspecs match.
func (c Command) index(ctx context.Context, pathspecs ...string) (map[string]string, error) {
	listed, err := c.Run(ctx, append([]string{"ls-files", "-z", "--stage", "-t", "--"}, pathspecs...)...)
	if err != nil {
		return nil, err
	}
	index, hasEmpty := parseIndex(listed)
	if hasEmpty {
		c.markIntents(ctx, index)
	}
	return index, nil
}

// isEmptyBlob reports whether an entry of the index names an empty file.
func isEmptyBlob(entry string) bool {
	const (
		emptySHA1   = " e69de29bb2d1d6434b8b29ae775ad8c2e48c5391 "
		emptySHA256 = " 473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813 "
	)
	return strings.Contains(entry, emptySHA1) || strings.Contains(entry, emptySHA256)
}

// markIntents flags the entries that `git add -N` made, which otherwise look like empty files.
func (c Command) markIntents(ctx context.Context, index map[string]string) {
	for _, path := range parseIntents(c.Line(ctx, "ls-files", "-z", "--debug") + "\n") {
		index[path] += intentToAdd
	}
}

// An entry is one stage of a path in the index.
type entry struct{ mode, object, stage string }

const submoduleMode = "160000"

func entriesOf(value string) (all []entry) {
	for text := range strings.SplitSeq(value, ",") {
		if words := strings.Fields(text); len(words) >= 3 {
			all = append(all, entry{words[0], words[1], words[2]})
		}
	}
	return all
}

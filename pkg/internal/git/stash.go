package git

import (
	"context"
	"fmt"
	"slices"
)

// A Stash is one entry of `git stash list`.
type Stash struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	// Place is where a dropped stash stood, from 1 for the oldest. A stash without one goes on top.
	Place int `json:"place,omitempty"`
}

// stashes returns the repository's stashes, the oldest first.
func (c Command) stashes(ctx context.Context) []Stash {
	return parseStashes(c.Line(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", stashRef, "--"))
}

func withPlaces(stashes []Stash) []Stash {
	placed := slices.Clone(stashes)
	for i := range placed {
		placed[i].Place = i + 1
	}
	return placed
}

func without(stashes, others []Stash) []Stash {
	return slices.DeleteFunc(slices.Clone(stashes), func(stash Stash) bool { return indexOf(others, stash) >= 0 })
}

func indexOf(stashes []Stash, wanted Stash) int {
	return slices.IndexFunc(stashes, func(stash Stash) bool { return stash.Commit == wanted.Commit })
}

func (c Command) dropStashes(ctx context.Context, dropped []Stash) error {
	for _, stash := range dropped {
		all := c.stashes(ctx)
		at := indexOf(all, stash)
		var err error
		switch {
		case at < 0:
		case len(all) == 1:
			err = c.write(ctx, "", "update-ref", "-d", stashRef)
		default:
			err = c.dropStashAt(ctx, len(all)-1-at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropStashAt drops stash@{depth}, which must not be the only one.
func (c Command) dropStashAt(ctx context.Context, depth int) error {
	return c.write(ctx, "", "reflog", "delete", "--updateref", "--rewrite", fmt.Sprintf("%s@{%d}", stashRef, depth))
}

// addStashes puts each stash in its Place. Git can only push one on top, so those that belong above
// it are pushed again. Their earlier entries go last, so that a kill loses none.
func (c Command) addStashes(ctx context.Context, added []Stash) error {
	if len(added) == 0 {
		return nil
	}
	present := c.stashes(ctx)
	wanted := slices.Clone(present)
	unmoved := len(present)
	for _, stash := range added {
		at := len(wanted)
		if stash.Place > 0 {
			at = min(at, stash.Place-1)
		}
		wanted = slices.Insert(wanted, at, stash)
		unmoved = min(unmoved, at)
	}
	pushed := wanted[unmoved:]
	for _, stash := range pushed {
		if err := c.write(ctx, "", "update-ref", "--create-reflog", "-m", stash.Subject, stashRef, stash.Commit); err != nil {
			return err
		}
	}
	for range present[unmoved:] {
		if err := c.dropStashAt(ctx, len(pushed)); err != nil {
			return err
		}
	}
	return nil
}

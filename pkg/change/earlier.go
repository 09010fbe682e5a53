package change

import (
	"context"
	"iter"
	"slices"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
)

// WasAccepted reports whether p is a change that was kept here, and that a person has delivered
// since. They may have edited its files by now, so that its patches no longer fit.
func (c *Change) WasAccepted(ctx context.Context, p Portable) bool {
	outline := p.Outline()
	if len(outline) == 0 || c.Missing(ctx, [][]PortableFile{outline}) != "" {
		return false
	}
	records, _ := c.state.Records() // without them the patches must fit
	for kept := range c.recordsWith(outline) {
		isItsDelivery := func(record *history.Record) bool {
			return record.ID == kept.ID && !record.Kept && record.Time().After(kept.Time())
		}
		at := slices.IndexFunc(records, isItsDelivery)
		if kept.Kept && at >= 0 && c.hasReached(ctx, kept, records[at]) {
			return true
		}
	}
	return false
}

// hasReached reports whether the delivery of a kept change went to what this one starts from. One
// to another branch has only if that was merged, be it squashed.
func (c *Change) hasReached(ctx context.Context, kept, delivery *history.Record) bool {
	if kept.Branch == nil || kept.Branch.Name == c.Branch() || c.showsAnyOf(ctx, plainFiles(kept)) {
		return true
	}
	_ = c.state.Load(delivery) // one that cannot be read names no commit
	for _, r := range delivery.Repositories {
		for _, update := range r.Refs {
			if IsOnBranch(ctx, c.top, c.Branch(), update.New) {
				return true
			}
		}
	}
	return false
}

// showsAnyOf reports whether the Checkout has some of what changes did.
func (c *Change) showsAnyOf(ctx context.Context, changes []tree.Change) bool {
	return sample(changes, c.contentMarks).ShowsIn(ctx, c.work.Dir())
}

// Missing returns the paths of the first of deliveries that the workspace shows nothing of, or "".
// Each is the Outline of a change that was delivered, the oldest first. A file that somebody has
// edited since counts as there, unless the workspace's history tells more. Call it after Checkout.
func (c *Change) Missing(ctx context.Context, deliveries [][]PortableFile) string {
	earlier := map[git.Name][]string{}
	latest := map[git.Name]string{}
	for _, file := range slices.Concat(deliveries...) {
		earlier[file.Path] = append(earlier[file.Path], file.Old)
		latest[file.Path] = file.New
	}
	for i, files := range deliveries {
		var differing []string
		reverted := 0
		for _, file := range files {
			now := stateName(c.site.original(string(file.Path)))
			if now == latest[file.Path] {
				continue
			}
			differing = append(differing, c.inWorkspace(string(file.Path)))
			if slices.Contains(earlier[file.Path], now) {
				reverted++
			}
		}
		if len(differing) == 0 || len(differing) < len(files) {
			continue
		}
		isLast := i == len(deliveries)-1 // a later one may have taken an earlier one back
		if reverted == len(files) || isLast && c.wasTakenOut(ctx, files) {
			return someOf(differing)
		}
	}
	return ""
}

// wasTakenOut reports whether none of a change's lines are in the workspace, and nothing has taken
// their place. Only for a change that was made here can that be told.
func (c *Change) wasTakenOut(ctx context.Context, outline []PortableFile) bool {
	for record := range c.recordsWith(outline) {
		files := plainFiles(record)
		if c.showsAnyOf(ctx, files) {
			return false
		}
		plan, fits := c.mergeWithOriginals(ctx, files)
		return fits && len(plan) > 0
	}
	return false
}

// recordsWith yields the records of the workspace that have an outline, the newest first.
func (c *Change) recordsWith(outline []PortableFile) iter.Seq[*history.Record] {
	isOfRun := func(record *history.Record) bool { return !record.Saved }
	return func(yield func(*history.Record) bool) {
		for record := range c.loadRecords(isOfRun) {
			if slices.Equal(outlineOfAll(record.Files), outline) && !yield(record) {
				return
			}
		}
	}
}

// loadRecords yields the records that isWanted picks by their heads, the newest first and with
// their contents. It passes over what cannot be read.
func (c *Change) loadRecords(isWanted func(*history.Record) bool) iter.Seq[*history.Record] {
	return func(yield func(*history.Record) bool) {
		records, _ := c.state.Records() // without them, less can be told
		for _, record := range slices.Backward(records) {
			if !isWanted(record) || c.state.Load(record) != nil {
				continue
			}
			if !yield(record) {
				return
			}
		}
	}
}

// plainFiles returns the changes of a record that its outline stands for.
func plainFiles(record *history.Record) []tree.Change {
	return slices.DeleteFunc(slices.Clone(record.Files), func(change tree.Change) bool {
		return change.Class() != tree.Plain || !touchesFile(change)
	})
}

// mergeWithOriginals returns what to write to make changes in the workspace, as the change found it.
func (c *Change) mergeWithOriginals(ctx context.Context, changes []tree.Change) (plan []tree.Change, fits bool) {
	plan, conflicts, err := c.mergeFiles(ctx, c.site.original, changes)
	plan = slices.DeleteFunc(plan, func(step tree.Change) bool { return step.Old.Same(step.New) })
	return plan, err == nil && len(conflicts) == 0
}

package change

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// Watch calls act, which runs in w though no change is under way, as a check that applies
// the answer does. If that alters a protected file, the error is a [*Rejection], and
// [Undo] of id puts the file back. The caller has w's lock.
func Watch(ctx context.Context, w *workspace.Workspace, id string, act func() error) error {
	if len(w.Protected()) == 0 || w.Original() != w {
		return act()
	}
	s, err := stateOf(ctx, w)
	if err != nil {
		return err
	}
	type key struct{}
	watched, _ := workspace.Attach(w, key{}, func() (*tree.Snapshot, func() error, error) { return new(tree.Snapshot), nil, nil })
	listing := listingOf(w)
	listing.OnlyWanted = true
	// A batch is spared a walk for each task while the files are as they were.
	if watched.Entries == nil || !isIntact(w, watched.Entries) {
		if *watched, err = listWithContent(ctx, s, listing); err != nil {
			return err
		}
	}
	if err := act(); err != nil {
		return err
	}
	if isIntact(w, watched.Entries) {
		return nil
	}
	now, err := listWithContent(ctx, s, listing)
	if err != nil {
		return err
	}
	record := s.newRecord(id)
	var faults []string
	for _, change := range tree.Compare(watched.Entries, now.Entries) {
		if why := w.Forbids(change.Path, true); why != "" {
			record.Files = append(record.Files, change)
			faults = append(faults, fmt.Sprintf("%s %s (`agentctl undo %s` puts it back)", change.Path, why, id))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	if err := s.Save(record); err != nil {
		return err
	}
	return rejectFor(Breach, faults)
}

func listWithContent(ctx context.Context, s *state, listing tree.Listing) (tree.Snapshot, error) {
	snapshot, err := listing.List(ctx)
	if err != nil {
		return tree.Snapshot{}, err
	}
	return snapshot, s.Keep(ctx, listing.Folder, snapshot.Entries, slices.Collect(maps.Keys(snapshot.Entries)))
}

// isIntact reports whether the files of entries have the same stamps. It reads no folder, and so
// sees no new file.
func isIntact(w *workspace.Workspace, entries tree.Entries) bool {
	for name, entry := range entries {
		if entry.IsFile() && tree.StampAt(w.Root(), name) != entry.Stamp {
			return false
		}
	}
	return true
}

package change

import (
	"time"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
)

// isLost reports whether the Old state of a change is one that its record cannot put back.
func isLost(record *history.Record, change tree.Change) bool {
	return !change.Old.IsRestorable() || record.Snapshot != "" && change.Class() == tree.Bulk
}

// onlyCopiesIn returns the new files of a live change that it has moved there from a path that is
// lost, as by `mv data fixtures` where git ignores data. An undo must not remove those.
func onlyCopiesIn(record *history.Record) map[string]bool {
	isLostInode := map[uint64]bool{} // false for a file that is put back
	hasLostFolder := false
	for _, change := range record.Files {
		if change.Old.IsFile() && change.Old.Inode != 0 {
			isLostInode[change.Old.Inode] = isLost(record, change)
		}
		hasLostFolder = hasLostFolder || change.Old.Mode.IsDir() && isLost(record, change)
	}
	const longestTick = 20 * time.Millisecond // by which the clock of files may lag
	began := record.Time().Add(-longestTick).UnixNano()
	moved := map[string]bool{}
	for _, change := range record.Files {
		if change.Old.Exists() || !change.New.IsFile() {
			continue
		}
		wasLost, wasListed := isLostInode[change.New.Inode]
		if wasListed { // a file written since may have been given the same inode
			moved[change.Path] = wasLost && change.New.Modified < began
		} else { // the move of a folder leaves the stamps in it as they were
			moved[change.Path] = hasLostFolder && change.New.Changed < began
		}
	}
	return moved
}

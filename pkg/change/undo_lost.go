package change

import (
	"slices"
	"time"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
)

// isLost reports whether the Old state of a change is one that its record cannot put back.
func isLost(record *history.Record, change tree.Change) bool {
	return !change.Old.IsRestorable() || record.Snapshot != "" && change.Class() == tree.Bulk
}

// onlyCopiesIn returns the new files that a live change may have moved out of a lost path, as by
// `mv data fixtures` where git ignores data. Such a file is older than the change.
func onlyCopiesIn(record *history.Record) (paths []string) {
	isGone := func(change tree.Change) bool { return isLost(record, change) && !change.New.Exists() }
	if !slices.ContainsFunc(record.Files, isGone) {
		return nil
	}
	isPutBack := map[tree.Sum]bool{}
	for _, change := range record.Files {
		if !isLost(record, change) {
			isPutBack[change.Old.Sum] = true
		}
	}
	const longestTick = 20 * time.Millisecond // by which the clock of files may lag
	began := record.Time().Add(-longestTick).UnixNano()
	for _, change := range record.Files {
		isNewFile := !change.Old.Exists() && change.New.IsFile() && !change.InGit()
		if isNewFile && change.New.Modified < began && !isPutBack[change.New.Sum] {
			paths = append(paths, change.Path)
		}
	}
	return paths
}
